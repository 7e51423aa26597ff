#ifndef SERVER_SERVICE_KEY_REPORTS_H_
#define SERVER_SERVICE_KEY_REPORTS_H_

// AdminService's views of keys, as they run on the ledger thread. The scans
// take many short turns.

#include <functional>
#include <string_view>

#include "absl/status/status.h"
#include "server/queue/job.h"
#include "tokenbudget/v1/admin.pb.h"

namespace tokenbudget {

inline constexpr int kDefaultPageSize = 100;
inline constexpr int kDefaultTopCount = 20;

// Heaviest first.
void SortByHeldTokens(v1::TopKeysResponse& response);

absl::Status DescribeKey(Turn& turn, std::string_view key,
                         std::string_view policy, v1::KeyStatus& out);

std::function<absl::Status(Turn&)> ScanFor(const v1::ListKeysRequest& request,
                                           v1::ListKeysResponse& response);
std::function<absl::Status(Turn&)> ScanFor(const v1::TopKeysRequest& request,
                                           v1::TopKeysResponse& response);

}  // namespace tokenbudget

#endif  // SERVER_SERVICE_KEY_REPORTS_H_

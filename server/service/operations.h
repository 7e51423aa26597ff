#ifndef SERVER_SERVICE_OPERATIONS_H_
#define SERVER_SERVICE_OPERATIONS_H_

// BudgetService's operations as they run on the ledger thread: from the message
// to the core and back.

#include <string_view>
#include <type_traits>

#include "absl/status/status.h"
#include "node/check.pb.h"
#include "server/queue/job.h"
#include "tokenbudget/v1/budget.pb.h"

namespace tokenbudget {

absl::Status Run(Turn& turn, const v1::SpendRequest& request,
                 v1::SpendResponse& response, bool with_limits = true);
absl::Status Run(Turn& turn, const v1::RemainingRequest& request,
                 v1::RemainingResponse& response, bool with_limits = true);
absl::Status Run(Turn& turn, const v1::ReserveRequest& request,
                 v1::ReserveResponse& response, bool with_limits = true);
absl::Status Run(Turn& turn, const v1::SettleRequest& request,
                 v1::SettleResponse& response);
absl::Status Run(Turn& turn, const v1::RecordRequest& request,
                 v1::RecordResponse& response, bool with_limits = true);
absl::Status Run(Turn& turn, const node::CheckRequest& request,
                 node::CheckResponse& response);
// Always OK: errors go in the results.
absl::Status Run(Turn& turn, const v1::BatchRequest& request,
                 v1::BatchResponse& response);

// Whether it reports usage that already happened.
bool IsFact(const v1::Operation& operation);
// Empty for a Settle.
std::string_view KeyOf(const v1::Operation& operation);

// Adds the keys and the request id that running it will look up.
template <typename Request>
void Foresee(const Request& request, Lookahead& lookahead) {
  if constexpr (requires { request.key(); }) lookahead.AddKey(request.key());
  if constexpr (requires { request.request_id(); }) {
    for (const v1::Charge& also : request.also()) lookahead.AddKey(also.key());
    using enum Ledger::Method;
    lookahead.AddId(std::is_same_v<Request, v1::SpendRequest>     ? kSpend
                    : std::is_same_v<Request, v1::ReserveRequest> ? kReserve
                                                                  : kRecord,
                    request.key(), request.request_id());
  }
}
// Makes `error` the result of each operation, and counts it.
void FailEach(const v1::BatchRequest& request, const absl::Status& error,
              Metrics& metrics, v1::BatchResponse& response);

}  // namespace tokenbudget

#endif  // SERVER_SERVICE_OPERATIONS_H_

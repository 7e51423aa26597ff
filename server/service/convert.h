#ifndef SERVER_SERVICE_CONVERT_H_
#define SERVER_SERVICE_CONVERT_H_

// Between the core's values and the API's.

#include <string>
#include <string_view>

#include "core/ledger/decision.h"
#include "server/partition/placement.h"
#include "tokenbudget/v1/budget.pb.h"

namespace tokenbudget {

void Convert(Duration duration, google::protobuf::Duration& out);
v1::Reason Convert(Reason reason);
v1::Meter Convert(Meter meter);
void Convert(const Decision& decision,
             google::protobuf::RepeatedPtrField<v1::LimitStatus>& out);

std::string FormatHandle(Handle handle, PartitionId partition = kNoPartition);
// Text that FormatHandle did not write gives a handle that names nothing.
Handle ParseHandle(std::string_view text);
// kNoPartition if the handle names none.
PartitionId PartitionOfHandle(std::string_view text);

}  // namespace tokenbudget

#endif  // SERVER_SERVICE_CONVERT_H_

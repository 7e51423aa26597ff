#ifndef SERVER_SERVICE_TRAITS_H_
#define SERVER_SERVICE_TRAITS_H_

// How the queue treats each of BudgetService's calls.

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "server/queue/job.h"
#include "server/service/operations.h"
#include "tokenbudget/v1/budget.pb.h"

namespace tokenbudget {

template <typename Request>
int KeyCount(const Request& request) {
  if constexpr (requires { request.also_size(); })
    return 1 + request.also_size();
  return 1;
}

inline int KeyCount(const v1::BatchRequest& request) {
  int count = 0;
  for (const v1::Operation& operation : request.operations()) {
    count +=
        std::max({KeyCount(operation.spend()), KeyCount(operation.reserve()),
                  KeyCount(operation.settle()), KeyCount(operation.record())});
  }
  return std::max(count, 1);
}

template <typename Request>
Job::Traits TraitsOf(const Request& request) {
  using std::is_same_v;
  const Method method =
      is_same_v<Request, v1::RemainingRequest> ? Method::kRemaining
      : is_same_v<Request, v1::ReserveRequest> ? Method::kReserve
      : is_same_v<Request, v1::SettleRequest>  ? Method::kSettle
      : is_same_v<Request, v1::RecordRequest>  ? Method::kRecord
      : is_same_v<Request, v1::BatchRequest>   ? Method::kBatch
                                               : Method::kSpend;
  bool is_fact = method == Method::kSettle || method == Method::kRecord;
  if constexpr (is_same_v<Request, v1::BatchRequest>) {
    is_fact = std::ranges::any_of(request.operations(), IsFact);
  }
  return {.method = method,
          .kind = is_fact ? Job::Kind::kFact : Job::Kind::kRequest,
          .weight = static_cast<uint32_t>(KeyCount(request)) +
                    static_cast<uint32_t>(request.ByteSizeLong() / 1024)};
}

}  // namespace tokenbudget

#endif  // SERVER_SERVICE_TRAITS_H_

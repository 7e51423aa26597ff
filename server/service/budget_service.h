#ifndef SERVER_SERVICE_BUDGET_SERVICE_H_
#define SERVER_SERVICE_BUDGET_SERVICE_H_

#include "node/check.pb.h"
#include "server/queue/dispatcher.h"
#include "server/queue/job.h"
#include "tokenbudget/v1/budget.pb.h"

namespace tokenbudget {

inline constexpr int kMaxBatchOperations = 1000;
// The largest request that any transport takes.
inline constexpr int kMaxMessageBytes = 4 << 20;

// INVALID_ARGUMENT if it has too many operations.
absl::Status CheckSize(const v1::BatchRequest& request);

// BudgetService, free of any transport. Handle is thread-safe and never blocks.
// The request and the response, which must be empty, have to stay untouched
// until `caller` gets its reply.
class BudgetService {
 public:
  BudgetService(Dispatcher& dispatcher, Metrics& metrics)
      : dispatcher_(dispatcher), metrics_(metrics) {}

  void Handle(const v1::SpendRequest& request, v1::SpendResponse& response,
              Caller& caller);
  void Handle(const v1::RemainingRequest& request,
              v1::RemainingResponse& response, Caller& caller);
  void Handle(const v1::ReserveRequest& request, v1::ReserveResponse& response,
              Caller& caller);
  void Handle(const v1::SettleRequest& request, v1::SettleResponse& response,
              Caller& caller);
  void Handle(const v1::RecordRequest& request, v1::RecordResponse& response,
              Caller& caller);
  // When the queue is full, each operation fails, not the batch, so that a
  // stream survives it.
  void Handle(const v1::BatchRequest& request, v1::BatchResponse& response,
              Caller& caller);
  // A Spend on one key, answered in HTTP headers.
  void Handle(const node::CheckRequest& request, node::CheckResponse& response,
              Caller& caller);

 private:
  Dispatcher& dispatcher_;
  Metrics& metrics_;
};

}  // namespace tokenbudget

#endif  // SERVER_SERVICE_BUDGET_SERVICE_H_

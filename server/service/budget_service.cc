#include "server/service/budget_service.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/service/operations.h"
#include "server/service/traits.h"

namespace tokenbudget {
namespace {

template <typename Request, typename Response>
Job JobOf(const Request& request, Response& response, Caller& caller) {
  return {
      .caller = &caller,
      .run = [&request,
              &response](Turn& turn) { return Run(turn, request, response); },
      .traits = TraitsOf(request),
      .foresee =
          [&request](Lookahead& lookahead) { Foresee(request, lookahead); }};
}

}  // namespace

absl::Status CheckSize(const v1::BatchRequest& request) {
  if (request.operations_size() <= kMaxBatchOperations) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the batch has ", request.operations_size(),
                   " operations; the most is ", kMaxBatchOperations));
}

void BudgetService::Handle(const v1::SpendRequest& request,
                           v1::SpendResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(request, response, caller));
}

void BudgetService::Handle(const v1::RemainingRequest& request,
                           v1::RemainingResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(request, response, caller));
}

void BudgetService::Handle(const v1::ReserveRequest& request,
                           v1::ReserveResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(request, response, caller));
}

void BudgetService::Handle(const v1::SettleRequest& request,
                           v1::SettleResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(request, response, caller));
}

void BudgetService::Handle(const v1::RecordRequest& request,
                           v1::RecordResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(request, response, caller));
}

void BudgetService::Handle(const v1::BatchRequest& request,
                           v1::BatchResponse& response, Caller& caller) {
  Job job = JobOf(request, response, caller);
  if (const absl::Status refusal = CheckSize(request); !refusal.ok()) {
    return job.Answer(refusal, metrics_);
  }
  const absl::Status refusal = dispatcher_.TrySubmit(job);
  if (refusal.ok()) return;
  FailEach(request, refusal, metrics_, response);
  caller.Reply(absl::OkStatus());
}

void BudgetService::Handle(const node::CheckRequest& request,
                           node::CheckResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(request, response, caller));
}

}  // namespace tokenbudget

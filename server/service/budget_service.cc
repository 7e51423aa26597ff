#include "server/service/budget_service.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/service/operations.h"

namespace tokenbudget {
namespace {

template <typename Request>
int KeyCount(const Request& request) {
  if constexpr (requires { request.also_size(); })
    return 1 + request.also_size();
  return 1;
}

int KeyCount(const v1::BatchRequest& request) {
  int count = 0;
  for (const v1::Operation& operation : request.operations()) {
    count +=
        std::max({KeyCount(operation.spend()), KeyCount(operation.reserve()),
                  KeyCount(operation.settle()), KeyCount(operation.record())});
  }
  return std::max(count, 1);
}

template <typename Request, typename Response>
Job JobOf(Method method, const Request& request, Response& response,
          Caller& caller) {
  const bool is_fact = method == Method::kSettle || method == Method::kRecord;
  std::string_view key;
  if constexpr (requires { request.key(); }) key = request.key();
  return {.caller = &caller,
          .run = [&request, &response](
                     Turn& turn) { return Run(turn, request, response); },
          .method = method,
          .kind = is_fact ? Job::Kind::kFact : Job::Kind::kRequest,
          .weight = static_cast<uint32_t>(KeyCount(request)) +
                    static_cast<uint32_t>(request.ByteSizeLong() / 1024),
          .key = key};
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
  dispatcher_.Submit(JobOf(Method::kSpend, request, response, caller));
}

void BudgetService::Handle(const v1::RemainingRequest& request,
                           v1::RemainingResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(Method::kRemaining, request, response, caller));
}

void BudgetService::Handle(const v1::ReserveRequest& request,
                           v1::ReserveResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(Method::kReserve, request, response, caller));
}

void BudgetService::Handle(const v1::SettleRequest& request,
                           v1::SettleResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(Method::kSettle, request, response, caller));
}

void BudgetService::Handle(const v1::RecordRequest& request,
                           v1::RecordResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(Method::kRecord, request, response, caller));
}

void BudgetService::Handle(const v1::BatchRequest& request,
                           v1::BatchResponse& response, Caller& caller) {
  Job job = JobOf(Method::kBatch, request, response, caller);
  if (const absl::Status refusal = CheckSize(request); !refusal.ok()) {
    return job.Answer(refusal, metrics_);
  }
  if (std::ranges::any_of(request.operations(), IsFact)) {
    job.kind = Job::Kind::kFact;
  }
  const absl::Status refusal = dispatcher_.TrySubmit(job);
  if (refusal.ok()) return;
  FailEach(request, refusal, metrics_, response);
  caller.Reply(absl::OkStatus());
}

void BudgetService::Handle(const node::CheckRequest& request,
                           node::CheckResponse& response, Caller& caller) {
  dispatcher_.Submit(JobOf(Method::kSpend, request, response, caller));
}

}  // namespace tokenbudget

#include "server/cluster/routing/batches.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "server/cluster/routing/scatter.h"
#include "server/service/budget_service.h"
#include "server/service/convert.h"
#include "server/service/operations.h"

namespace tokenbudget::cluster {
namespace {

using Batches = Scatter<v1::BatchRequest, v1::BatchResponse>;
using Settles = Scatter<v1::SettleRequest, v1::SettleResponse>;

// kNoPartition if it could be any.
PartitionId HomeOf(const v1::SettleRequest& request,
                   const Placement& placement) {
  if (placement.partitions() == 1) return 0;
  const PartitionId named = PartitionOfHandle(request.reservation());
  if (named < placement.partitions()) return named;
  // Any one partition can say that a handle is malformed.
  const bool is_plain =
      named == kNoPartition && ParseHandle(request.reservation()).serial != 0;
  return is_plain ? kNoPartition : 0;
}

// Of the answers to a Settle that went to every partition, the highest counts.
// One that is unavailable may be the one that has the reservation.
int Rank(int code) {
  switch (static_cast<absl::StatusCode>(code)) {
    case absl::StatusCode::kNotFound:
      return 0;
    case absl::StatusCode::kUnavailable:
      return 1;
    default:
      return 2;
  }
}

// `homes` has each operation's partition, and `legs` are in order of theirs.
void Merge(const std::vector<PartitionId>& homes, Batches::Legs& legs,
           v1::BatchResponse& response) {
  for (size_t i = 0; i < homes.size(); ++i) response.add_results();
  for (Batches::Leg& leg : legs) {
    auto next = leg.response.mutable_results()->begin();
    for (size_t i = 0; i < homes.size(); ++i) {
      if (homes[i] != leg.to.partition && homes[i] != kNoPartition) continue;
      v1::Result& result = *response.mutable_results(static_cast<int>(i));
      if (result.kind_case() == v1::Result::KIND_NOT_SET ||
          Rank(next->error().code()) > Rank(result.error().code())) {
        result = std::move(*next);
      }
      ++next;
    }
  }
}

}  // namespace

void SendBatch(Courier& courier, const Placement& placement,
               const v1::BatchRequest& request, v1::BatchResponse& response,
               Caller& caller) {
  if (placement.partitions() == 1 || request.operations().empty()) {
    return courier.Send({0}, request, response, caller);
  }
  std::vector<PartitionId> homes;
  std::array<v1::BatchRequest, kMaxPartitions> shares;
  for (const v1::Operation& operation : request.operations()) {
    const PartitionId home = homes.emplace_back(
        operation.has_settle() ? HomeOf(operation.settle(), placement)
                               : placement.Of(KeyOf(operation)));
    for (PartitionId p = 0; p < placement.partitions(); ++p) {
      if (home == p || home == kNoPartition) {
        *shares[p].add_operations() = operation;
      }
    }
  }
  Batches::Legs legs;
  for (PartitionId p = 0; p < placement.partitions(); ++p) {
    if (shares[p].operations().empty()) continue;
    Batches::Leg& leg = legs.emplace_back();
    leg.to.partition = p;
    leg.request = std::move(shares[p]);
    leg.request.set_omit_limits(request.omit_limits());
  }
  Batches::Run(courier, std::move(legs), caller,
               [&, homes = std::move(homes)](Batches::Legs& answered) {
                 const absl::Status status = Batches::StatusOf(answered);
                 if (status.ok()) Merge(homes, answered, response);
                 caller.Reply(status);
               });
}

void SendSettle(Courier& courier, const Placement& placement,
                const v1::SettleRequest& request, v1::SettleResponse& response,
                Caller& caller) {
  if (const PartitionId home = HomeOf(request, placement);
      home != kNoPartition) {
    return courier.Send({home}, request, response, caller);
  }
  Settles::Run(courier, Settles::ToAll(placement, request), caller,
               [&](Settles::Legs& legs) {
                 Settles::Leg& best = *std::ranges::max_element(
                     legs, {}, [](const Settles::Leg& leg) {
                       return Rank(leg.status.raw_code());
                     });
                 response = std::move(best.response);
                 caller.Reply(best.status);
               });
}

}  // namespace tokenbudget::cluster

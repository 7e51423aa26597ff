#include "server/cluster/routing/admin_calls.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/cluster/routing/scatter.h"
#include "server/service/key_reports.h"

namespace tokenbudget::cluster {
namespace {

using Lists = Scatter<v1::ListKeysRequest, v1::ListKeysResponse>;
using Tops = Scatter<v1::TopKeysRequest, v1::TopKeysResponse>;
using Reloads = Scatter<v1::ReloadPoliciesRequest, v1::ReloadPoliciesResponse>;

// Fills the rest of the page, from `partition` on.
void ListFrom(Courier& courier, uint32_t partitions, PartitionId partition,
              v1::ListKeysRequest rest, v1::ListKeysResponse& response,
              Caller& caller) {
  Lists::Legs legs(1);
  legs[0].to.partition = partition;
  legs[0].request = std::move(rest);
  Lists::Run(
      courier, std::move(legs), caller,
      [&, partitions, partition](Lists::Legs& answered) {
        Lists::Leg& leg = answered[0];
        if (!leg.status.ok()) return caller.Reply(leg.status);
        response.mutable_keys()->MergeFrom(leg.response.keys());
        const std::string& token = leg.response.next_page_token();
        const PartitionId next = token.empty() ? partition + 1 : partition;
        const int room = leg.request.page_size() - leg.response.keys_size();
        if (next == partitions) return caller.Reply(absl::OkStatus());
        if (room == 0) {
          response.set_next_page_token(absl::StrCat(next, ":", token));
          return caller.Reply(absl::OkStatus());
        }
        leg.request.set_page_size(room);
        leg.request.set_page_token(token);
        ListFrom(courier, partitions, next, std::move(leg.request), response,
                 caller);
      });
}

}  // namespace

void SendListKeys(Courier& courier, const Placement& placement,
                  const v1::ListKeysRequest& request,
                  v1::ListKeysResponse& response, Caller& caller) {
  const std::pair<std::string, std::string> token =
      absl::StrSplit(request.page_token(), absl::MaxSplits(':', 1));
  PartitionId partition = 0;
  if (!request.page_token().empty() &&
      (!absl::SimpleAtoi(token.first, &partition) ||
       partition >= placement.partitions())) {
    return caller.Reply(
        absl::InvalidArgumentError("`page_token` is not from this cluster"));
  }
  v1::ListKeysRequest rest = request;
  rest.set_page_token(token.second);
  if (rest.page_size() == 0) rest.set_page_size(kDefaultPageSize);
  ListFrom(courier, placement.partitions(), partition, std::move(rest),
           response, caller);
}

void SendTopKeys(Courier& courier, const Placement& placement,
                 const v1::TopKeysRequest& request,
                 v1::TopKeysResponse& response, Caller& caller) {
  const int count = request.count() > 0 ? request.count() : kDefaultTopCount;
  Tops::Run(courier, Tops::ToAll(placement, request), caller,
            [&, count](Tops::Legs& legs) {
              auto& keys = *response.mutable_keys();
              for (const Tops::Leg& leg : legs) {
                keys.MergeFrom(leg.response.keys());
              }
              SortByHeldTokens(response);
              if (keys.size() > count) {
                keys.DeleteSubrange(count, keys.size() - count);
              }
              caller.Reply(Tops::StatusOf(legs));
            });
}

void SendReload(Courier& courier, const Roster& roster,
                v1::ReloadPoliciesResponse& response, Caller& caller) {
  if (roster.nodes.empty()) {
    return caller.Reply(absl::UnavailableError("the cluster shows no nodes"));
  }
  Reloads::Legs legs;
  std::vector<std::string> addresses;
  for (const auto& [id, member] : roster.nodes) {
    legs.emplace_back().to.node = id;
    addresses.push_back(member.address());
  }
  Reloads::Run(courier, std::move(legs), caller,
               [&, addresses = std::move(addresses)](Reloads::Legs& answered) {
                 std::vector<std::string> errors;
                 for (size_t i = 0; i < answered.size(); ++i) {
                   if (answered[i].status.ok()) continue;
                   errors.push_back(absl::StrCat("node ", addresses[i], ": ",
                                                 answered[i].status.message()));
                 }
                 response = std::move(answered[0].response);
                 caller.Reply({Reloads::StatusOf(answered).code(),
                               absl::StrJoin(errors, "; ")});
               });
}

}  // namespace tokenbudget::cluster

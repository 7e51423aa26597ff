#include "server/service/admin_service.h"

#include <memory>
#include <utility>

#include "server/service/convert.h"
#include "server/service/key_reports.h"

namespace tokenbudget {
namespace {

void DescribePolicy(const PolicySet& set, PolicySet::Index index,
                    v1::Policy& out) {
  const Policy& policy = set.policies()[index];
  out.set_name(policy.name);
  out.set_shadow(policy.shadow);
  out.set_listed_keys(static_cast<int64_t>(set.listed_keys(index)));
  for (const Limit& limit : policy.limits) {
    v1::Limit& described = *out.add_limits();
    described.set_name(limit.name);
    described.set_meter(Convert(limit.meter));
    described.set_amount(limit.amount);
    Convert(limit.window, *described.mutable_window());
    if (limit.resolution != Duration::zero()) {
      Convert(limit.resolution, *described.mutable_resolution());
    }
  }
}

// Describes the policies that are in force at its first turn.
template <typename Response>
std::function<absl::Status(Turn&)> DescribePolicies(Response& response) {
  return [&response,
          set = std::shared_ptr<const PolicySet>()](Turn& turn) mutable {
    constexpr int kPoliciesPerTurn = 64;
    if (set == nullptr) set = turn.ledger.policies();
    if (set->default_policy()) {
      response.set_default_policy(set->policies()[*set->default_policy()].name);
    }
    auto next = static_cast<PolicySet::Index>(response.policies_size());
    for (int i = 0; i < kPoliciesPerTurn && next < set->policies().size();
         ++i) {
      DescribePolicy(*set, next++, *response.add_policies());
    }
    turn.again = next < set->policies().size();
    return absl::OkStatus();
  };
}

}  // namespace

void AdminService::Submit(Caller& caller,
                          std::function<absl::Status(Turn&)> run) {
  dispatcher_.Submit({.caller = &caller,
                      .run = std::move(run),
                      .traits = {.kind = Job::Kind::kAdmin}});
}

void AdminService::Handle(const v1::InspectKeyRequest& request,
                          v1::InspectKeyResponse& response, Caller& caller) {
  Submit(caller, [&](Turn& turn) {
    return DescribeKey(turn, request.key(), request.policy(),
                       *response.mutable_status());
  });
}

void AdminService::Handle(const v1::ListKeysRequest& request,
                          v1::ListKeysResponse& response, Caller& caller) {
  Submit(caller, ScanFor(request, response));
}

void AdminService::Handle(const v1::TopKeysRequest& request,
                          v1::TopKeysResponse& response, Caller& caller) {
  Submit(caller, ScanFor(request, response));
}

void AdminService::Handle(const v1::ResetKeyRequest& request,
                          v1::ResetKeyResponse& response, Caller& caller) {
  Submit(caller, [&](Turn& turn) {
    const auto released = turn.ledger.Reset(request.key(), turn.now);
    if (released.ok()) response.set_released_tokens(*released);
    return released.status();
  });
}

void AdminService::Handle(const v1::SetOverrideRequest& request,
                          v1::SetOverrideResponse& response, Caller& caller) {
  const auto& amounts = request.override().amounts();
  Submit(caller, [&](Turn& turn) {
    if (amounts.size() > kMaxLimitsPerPolicy) {
      return absl::InvalidArgumentError(
          "the override has more amounts than a policy has limits");
    }
    Override value = {.policy = request.override().policy(), .amounts = {}};
    for (const auto& [name, amount] : amounts) {
      value.amounts.emplace_back(name, amount);
    }
    absl::Status status =
        turn.ledger.SetOverride(request.key(), std::move(value), turn.now);
    if (!status.ok()) return status;
    return DescribeKey(turn, request.key(), {}, *response.mutable_status());
  });
}

void AdminService::Handle(const v1::ClearOverrideRequest& request,
                          v1::ClearOverrideResponse& response, Caller& caller) {
  Submit(caller, [&](Turn& turn) {
    const auto cleared = turn.ledger.ClearOverride(request.key(), turn.now);
    if (cleared.ok()) response.set_cleared(*cleared);
    return cleared.status();
  });
}

void AdminService::Handle(const v1::GetPoliciesRequest& /*request*/,
                          v1::GetPoliciesResponse& response, Caller& caller) {
  Submit(caller, DescribePolicies(response));
}

void AdminService::Handle(const v1::ReloadPoliciesRequest& /*request*/,
                          v1::ReloadPoliciesResponse& response,
                          Caller& caller) {
  reload_([&](const absl::Status& status) {
    if (status.ok()) {
      Submit(caller, DescribePolicies(response));
    } else {
      caller.Reply(status);
    }
  });
}

void AdminService::Handle(const v1::GetClusterRequest& /*request*/,
                          v1::GetClusterResponse& /*response*/,
                          Caller& caller) {
  caller.Reply(absl::FailedPreconditionError(
      "this is a single server: it was started without --etcd"));
}

}  // namespace tokenbudget

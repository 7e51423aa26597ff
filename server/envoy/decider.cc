#include "server/envoy/decider.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "server/envoy/reply.h"
#include "server/envoy/units.h"

namespace tokenbudget {
namespace {

using Response = rls::RateLimitResponse;
using Verb = Intent::Verb;

constexpr uint64_t kMaxCost = std::numeric_limits<int64_t>::max();

// Returns `policy`, made to hold the limit, or null if the unit is unknown.
const Policy* AdHoc(const rls::RateLimitDescriptor::RateLimitOverride& limit,
                    Policy& policy) {
  const EnvoyUnit* unit = FindUnit(limit.unit());
  if (unit == nullptr) return nullptr;
  policy.name = unit->policy;
  policy.limits[0].amount = limit.requests_per_unit();
  policy.limits[0].window = unit->window;
  return &policy;
}

// Descriptors that put different limits on one key, such as one for each second
// and one for each minute, describe the same usage. The ledger would sum them,
// so this returns what is left of `charge` after the `earlier` ones.
int64_t Uncharged(const Charge& charge, std::span<const Charge> earlier) {
  const auto window = [](const Charge& c) {
    return c.ad_hoc == nullptr ? Duration::zero() : c.ad_hoc->limits[0].window;
  };
  int64_t tokens = charge.tokens;
  for (const Charge& other : earlier) {
    if (window(other) != window(charge) && other.key == charge.key) {
      tokens -= std::min(tokens, other.tokens);
    }
  }
  return tokens;
}

}  // namespace

absl::Status EnvoyDecider::Decide(Turn& turn, const Domain& domain,
                                  const rls::RateLimitRequest& request,
                                  Response& response) {
  for (Group& group : groups_) {
    group.charges.clear();
    group.descriptors.clear();
  }
  backings_used_ = 0;
  outcome_.limits.clear();
  outcome_ = {.reservation = {}, .limits = std::move(outcome_.limits)};

  for (int i = 0; i < request.descriptors_size(); ++i) {
    const std::optional<Anomaly> refusal = Sort(turn, domain, request, i);
    response.add_statuses()->set_code(refusal ? Response::OVER_LIMIT
                                              : Response::OK);
    if (!refusal) continue;
    anomalies_.Note(*refusal, request.domain(), turn.now);
    response.mutable_raw_body()->assign(Describe(*refusal));
    outcome_.accepted = false;
  }

  absl::Status status = outcome_.accepted ? Spend(turn) : absl::OkStatus();
  status.Update(Record(turn));
  if (status.ok() && outcome_.accepted) status = Refund(turn);
  if (status.ok()) WriteReply(outcome_, response);
  return status;
}

std::optional<Anomaly> EnvoyDecider::Sort(const Turn& turn,
                                          const Domain& domain,
                                          const rls::RateLimitRequest& request,
                                          int index) {
  const rls::RateLimitDescriptor& descriptor = request.descriptors(index);
  const auto note = [&](Anomaly anomaly) {
    anomalies_.Note(anomaly, request.domain(), turn.now);
  };
  Backing& backing = backings_[backings_used_];
  if (!domain.keys().BuildKey(descriptor, backing.key)) {
    return Anomaly::kKeyTooLong;
  }
  const Intent intent = domain.IntentOf(request, descriptor);
  Charge charge = {
      .key = backing.key,
      .tokens = static_cast<int64_t>(std::min(intent.cost, kMaxCost)),
      .needs_a_token = intent.needs_a_token};

  if (descriptor.has_limit()) {
    charge.ad_hoc = AdHoc(descriptor.limit(), backing.ad_hoc);
    if (charge.ad_hoc == nullptr) note(Anomaly::kUnknownUnit);
  }
  if (charge.ad_hoc == nullptr) {
    const std::string_view named = domain.keys().PolicyOf(descriptor);
    if (!named.empty() && turn.ledger.policies()->Named(named)) {
      charge.policy = named;
    } else if (turn.ledger.Covers(charge.key)) {
      if (!named.empty()) note(Anomaly::kUnknownPolicy);
    } else if (!named.empty()) {
      return Anomaly::kUnknownPolicy;
    } else {
      note(Anomaly::kNoPolicy);
      return std::nullopt;
    }
  }

  // A refund stops at what the key holds, so clamping it changes nothing.
  if (intent.cost > kMaxCost && intent.verb != Verb::kRefund) {
    return Anomaly::kCostTooLarge;
  }
  if (!turn.IsHere(charge.key)) return Anomaly::kCrossesPartitions;
  if (backings_used_ == kMaxKeysPerCall) return Anomaly::kTooManyKeys;
  ++backings_used_;
  Group& group = GroupOf(intent.verb);
  charge.tokens = Uncharged(charge, group.charges);
  group.charges.push_back(charge);
  group.descriptors.push_back(static_cast<size_t>(index));
  return std::nullopt;
}

absl::Status EnvoyDecider::Spend(Turn& turn) {
  const auto& [charges, descriptors] = GroupOf(Verb::kSpend);
  if (charges.empty()) return absl::OkStatus();
  if (!turn.refusal.ok()) return turn.refusal;
  absl::Status status =
      turn.ledger.Spend({.charges = charges}, turn.now, turn.decision);
  if (!status.ok()) return status;
  outcome_.accepted = turn.decision.accepted;
  outcome_.reason = turn.decision.reason;
  outcome_.retry_after = turn.decision.retry_after;
  Absorb(turn, Method::kSpend, charges, descriptors);
  return status;
}

absl::Status EnvoyDecider::Record(Turn& turn) {
  const auto& [charges, descriptors] = GroupOf(Verb::kRecord);
  if (charges.empty()) return absl::OkStatus();
  absl::Status status = turn.ledger.Record(
      {.charges = charges, .counts_request = false}, turn.now, turn.decision);
  if (status.ok()) Absorb(turn, Method::kRecord, charges, descriptors);
  return status;
}

absl::Status EnvoyDecider::Refund(Turn& turn) {
  const auto& [charges, descriptors] = GroupOf(Verb::kRefund);
  for (size_t i = 0; i < charges.size(); ++i) {
    absl::Status status =
        turn.ledger.Refund(charges[i], turn.now, turn.decision);
    if (!status.ok()) return status;
    Absorb(turn, Method::kRefund, {&charges[i], 1}, {&descriptors[i], 1});
  }
  return absl::OkStatus();
}

void EnvoyDecider::Absorb(Turn& turn, Method method,
                          std::span<const Charge> charges,
                          std::span<const size_t> descriptors) {
  ++turn.sequence;
  turn.Count(method, charges);
  for (const LimitUsage& usage : turn.decision.limits) {
    outcome_.limits.emplace_back(usage).charge = descriptors[usage.charge];
  }
}

}  // namespace tokenbudget

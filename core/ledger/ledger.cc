// Which policy judges a key, and how the key stands under it.

#include "core/ledger/ledger.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace tokenbudget {
namespace {

static_assert(kMaxLimitsPerPolicy <= internal::EventLog::kLanes);

Time CutoffOf(const Limit& limit, Time now) {
  const Time cutoff = Cutoff(now, limit.window);
  return limit.resolution == Duration::zero()
             ? cutoff
             : StepStart(cutoff, limit.resolution);
}

int64_t AmountOf(const Limit& limit, const Override* override) {
  if (override != nullptr) {
    for (const auto& [name, amount] : override->amounts) {
      if (name == limit.name) return amount;
    }
  }
  return limit.amount;
}

}  // namespace

Ledger::Ledger(LedgerOptions options)
    : options_(options), policies_(std::make_shared<PolicySet>()) {}

std::shared_ptr<const PolicySet> Ledger::SetPolicies(
    std::shared_ptr<const PolicySet> policies, Time now) {
  const RetentionTable& table = state_.retention();
  auto tier_count = static_cast<TierId>(table.tiers().size());
  std::vector<Tier> changed;
  tier_of_policy_.clear();
  for (const Policy& policy : policies->policies()) {
    const Retention retention = Retention::Of(policy);
    const std::optional<TierId> known = table.Find(policy.name);
    tier_of_policy_.push_back(known ? *known : tier_count++);
    if (!known || table.tiers()[*known].retention != retention) {
      changed.push_back({tier_of_policy_.back(), policy.name, retention});
    }
  }
  if (!changed.empty()) state_.DefineTiers(changed, now);
  policy_of_tier_.assign(tier_count, std::nullopt);
  for (PolicySet::Index i = 0; i < tier_of_policy_.size(); ++i) {
    policy_of_tier_[tier_of_policy_[i]] = i;
  }
  return std::exchange(policies_, std::move(policies));
}

Ledger::Ruling Ledger::RulingOf(std::optional<PolicySet::Index> index) const {
  if (!index) return {};
  return {.policy = &policies_->policies()[*index],
          .tier = tier_of_policy_[*index]};
}

Ledger::Ruling Ledger::OverrideRuling(std::string_view key) const {
  const Override* override = state_.FindOverride(key);
  if (override == nullptr) return {};
  Ruling ruling = RulingOf(policies_->Named(override->policy));
  ruling.override = override;
  return ruling;
}

Ledger::Ruling Ledger::TierRuling(TierId tier) const {
  Ruling ruling;
  if (tier < policy_of_tier_.size()) ruling = RulingOf(policy_of_tier_[tier]);
  ruling.tier = tier;
  return ruling;
}

bool Ledger::Covers(std::string_view key) const {
  return OverrideRuling(key).policy != nullptr ||
         policies_->Match(key).has_value();
}

absl::Status Ledger::Rule(const Charge& charge, Time now, Ruling& out) {
  std::optional<PolicySet::Index> named;
  if (!charge.policy.empty()) {
    named = policies_->Named(charge.policy);
    if (!named) {
      return absl::InvalidArgumentError(
          "unknown policy: the server's config has none of that name");
    }
  }
  if (state_.overrides().size() != 0) {
    out = OverrideRuling(charge.key);
    if (out.policy != nullptr) return absl::OkStatus();
  }
  if (charge.ad_hoc != nullptr) {
    const RetentionTable& table = state_.retention();
    const auto next = static_cast<TierId>(table.tiers().size());
    out = {.policy = charge.ad_hoc,
           .tier = table.Find(charge.ad_hoc->name).value_or(next)};
    if (out.tier == next) {
      const Tier tier = {next, out.policy->name, Retention::Of(*out.policy)};
      state_.DefineTiers({&tier, 1}, now);
    }
    return absl::OkStatus();
  }
  out = RulingOf(named ? named : policies_->Match(charge.key));
  out.named = named.has_value();
  if (out.policy != nullptr) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "no policy matches the key, and the config has no default_policy");
}

void Ledger::Measure(size_t charge, const Ruling& ruling, SlotId slot, Time now,
                     Decision& out) const {
  const internal::EventLog* log =
      slot == kNoSlot ? nullptr : &state_.keys()[slot].log;
  size_t lane = 0;
  for (const Limit& limit : ruling.policy->limits) {
    LimitUsage& usage = out.limits.emplace_back();
    usage.charge = charge;
    usage.policy = ruling.policy;
    usage.tier = ruling.tier;
    usage.limit = &limit;
    usage.amount = AmountOf(limit, ruling.override);
    if (log != nullptr) {
      usage.used = log->Since(CutoffOf(limit, now), limit.meter, lane++);
    }
  }
}

Time Ledger::Leaves(const Limit& limit, SlotId slot, Time event_time) const {
  const Time counted_from = limit.resolution == Duration::zero()
                                ? event_time
                                : StepEnd(event_time, limit.resolution);
  // A key that was charged only under shorter policies forgets sooner.
  const Duration retained =
      state_.retention()[state_.keys()[slot].cohort].retention.window;
  return std::min(counted_from + limit.window, event_time + retained);
}

Duration Ledger::Wait(const LimitUsage& usage, SlotId slot, int64_t excess,
                      Time now) const {
  const Limit& limit = *usage.limit;
  const auto lane = static_cast<size_t>(&limit - usage.policy->limits.data());
  const Time last = state_.keys()[slot].log.Freeing(CutoffOf(limit, now),
                                                    limit.meter, excess, lane);
  return Leaves(limit, slot, last) - now;
}

void Ledger::Begin(Decision& out) {
  out.limits.clear();
  out = {.reservation = {}, .limits = std::move(out.limits)};
}

void Ledger::Summarize(LimitUsage& usage, SlotId slot, Time now,
                       Decision& out) const {
  if (usage.used > 0) {
    const internal::EventLog& log = state_.keys()[slot].log;
    usage.reset_after = log.NewestCounts(usage.limit->meter)
                            ? Leaves(*usage.limit, slot, log.newest()) - now
                            : Wait(usage, slot, usage.used, now);
  }
  if (usage.limit->meter == Meter::kTokens) {
    out.remaining = std::min(out.remaining, usage.remaining());
    out.debt = std::max(out.debt, usage.used - usage.amount);
  }
}

void Ledger::Report(size_t charge, const Ruling& ruling, SlotId slot, Time now,
                    Decision& out) const {
  if (ruling.policy == nullptr) return;
  size_t i = out.limits.size();
  Measure(charge, ruling, slot, now, out);
  for (; i < out.limits.size(); ++i) Summarize(out.limits[i], slot, now, out);
}

absl::Status Ledger::Remaining(const Charge& charge, Time now, Decision& out) {
  Begin(out);
  Ruling ruling;
  if (auto status = CheckKey(charge.key); !status.ok()) return status;
  if (auto status = Rule(charge, now, ruling); !status.ok()) return status;
  Report(0, ruling, state_.Find(charge.key, now), now, out);
  return absl::OkStatus();
}

absl::Status Ledger::CheckRoom(Growth growth) const {
  if (state_.bytes() < options_.max_bytes / 100 * static_cast<size_t>(growth)) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      growth == Growth::kNewKey
          ? "the server is near its memory limit and takes no new keys"
          : "the server is at its memory limit");
}

absl::Status Ledger::CheckRange(SlotId slot, int64_t tokens,
                                bool past_int64) const {
  const int64_t held =
      slot == kNoSlot ? 0 : state_.keys()[slot].log.Held(Meter::kTokens);
  if (past_int64 || tokens > std::numeric_limits<int64_t>::max() - held) {
    return absl::OutOfRangeError(
        "the key's total would pass the largest int64");
  }
  return absl::OkStatus();
}

}  // namespace tokenbudget

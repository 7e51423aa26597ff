// Spend, Reserve and Record: one path, which Record takes without the weighing.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "core/ledger/fingerprint.h"
#include "core/ledger/ledger.h"

namespace tokenbudget {
namespace {

absl::Status CheckShape(const ChargeRequest& request, bool is_fact) {
  if (request.charges.empty() || request.charges.size() > kMaxKeysPerCall) {
    return absl::InvalidArgumentError(
        absl::StrCat("a call takes 1 to ", kMaxKeysPerCall, " keys"));
  }
  if (request.request_id.size() > kMaxRequestIdBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the request id is longer than ", kMaxRequestIdBytes, " bytes"));
  }
  for (const Charge& charge : request.charges) {
    if (auto status = CheckKey(charge.key); !status.ok()) return status;
    if (is_fact && charge.tokens < 0) {
      return absl::InvalidArgumentError("recorded usage must not be negative");
    }
  }
  return absl::OkStatus();
}

// The layout is part of the stored format.
void ScopeId(Ledger::Method method, std::string_view key, std::string_view id,
             std::string& out) {
  out.resize(2 + id.size() + key.size());
  out[0] = static_cast<char>(method);
  out[1] = static_cast<char>(id.size());
  id.copy(&out[2], id.size());
  key.copy(&out[2 + id.size()], key.size());
}

uint64_t FingerprintOf(const ChargeRequest& request) {
  Fingerprint print;
  print.Add(request.charges[0].tokens).Add(request.charges[0].policy);
  for (const Charge& charge : request.charges.subspan(1)) {
    print.Add(charge.key).Add(charge.tokens).Add(charge.policy);
    print.Add(charge.own_amount ? 1 : 0);
  }
  return print.value();
}

bool CountsRequests(const Policy& policy) {
  return std::ranges::any_of(policy.limits, [](const Limit& limit) {
    return limit.meter == Meter::kRequests;
  });
}

// The gravest of some limits' objections.
struct Objection {
  void Add(Reason other, Duration other_wait) {
    reason = std::max(reason, other);
    wait = reason == Reason::kExhausted ? std::max(wait, other_wait)
                                        : Duration::zero();
  }
  Reason reason = Reason::kNone;
  Duration wait{};
};

// Takes in every charge on the key of charge `first`.
void AddAmounts(const ChargeRequest& request, size_t first, Terms& terms) {
  for (const Charge& charge : request.charges.subspan(first)) {
    if (&charge != &request.charges[first] &&
        charge.key != request.charges[first].key) {
      continue;
    }
    terms.estimate += charge.tokens;
    if (!charge.own_amount) {
      ++terms.followers;
    } else {
      terms.own = terms.own.value_or(0) + charge.tokens;
    }
  }
}

}  // namespace

void Ledger::PrefetchId(Method method, std::string_view key,
                        std::string_view id) {
  if (id.empty() || id.size() > kMaxRequestIdBytes || key.size() > kMaxKeyBytes)
    return;
  ScopeId(method, key, id, scoped_id_);
  state_.PrefetchReceipt(scoped_id_);
}

absl::Status Ledger::Admit(Method method, const ChargeRequest& request,
                           Time now, Decision& out) {
  Begin(out);
  const bool is_fact = method == Method::kRecord;
  if (auto status = CheckShape(request, is_fact); !status.ok()) return status;
  const bool has_id = !request.request_id.empty();
  if (has_id) {
    ScopeId(method, request.charges[0].key, request.request_id, scoped_id_);
    if (const Receipt* receipt = state_.FindReceipt(scoped_id_, now)) {
      return Replay(request, *receipt, now, out);
    }
  }

  if (auto status = Aim(request, now, out); !status.ok()) return status;
  if (!is_fact) Weigh(request, now, out);
  if (out.accepted) {
    if (auto status = CheckStorable(method, request, out); !status.ok()) {
      return status;
    }
    Store(method, request, now, out);
    if (has_id) {
      state_.Remember(scoped_id_,
                      {.fingerprint = FingerprintOf(request),
                       .reservation = out.reservation,
                       .expires = state_.Serving(now) + options_.id_horizon},
                      now);
    }
  }
  for (LimitUsage& usage : out.limits) {
    const Target& key = targets_[targets_[usage.charge].first];
    if (out.accepted && key.stores && key.CountsIn(out)) {
      usage.used += UsageOf(key, request).on(usage.limit->meter);
    }
    Summarize(usage, key.slot, now, out);
  }
  state_.Tidy(now);
  return absl::OkStatus();
}

absl::Status Ledger::Replay(const ChargeRequest& request,
                            const Receipt& receipt, Time now, Decision& out) {
  if (receipt.fingerprint != FingerprintOf(request)) {
    return absl::InvalidArgumentError(
        "this request id was already used for a different call on this key");
  }
  out.replayed = true;
  out.reservation = receipt.reservation;
  for (size_t i = 0; i < request.charges.size(); ++i) {
    // The call stays accepted even if a reload has since removed its policy.
    const Charge& charge = request.charges[i];
    if (Ruling ruling; Rule(charge, now, ruling).ok() ||
                       Rule({.key = charge.key}, now, ruling).ok()) {
      Report(i, ruling, state_.Find(charge.key, now), now, out);
    }
  }
  return absl::OkStatus();
}

// Finds each charge's policy and key, sums the charges of each key, and
// measures every limit.
absl::Status Ledger::Aim(const ChargeRequest& request, Time now,
                         Decision& out) {
  for (size_t i = 0; i < request.charges.size(); ++i) {
    const Charge& charge = request.charges[i];
    // To assign a temporary would stall, reading back what was just written.
    Target& target = *std::construct_at(&targets_[i]);
    if (auto status = Rule(charge, now, target.ruling); !status.ok()) {
      return status;
    }
    while (target.first < i &&
           request.charges[target.first].key != charge.key) {
      ++target.first;
    }
    Target& key = targets_[target.first];
    if (target.first == i) key.slot = state_.Find(charge.key, now);
    if (charge.tokens < 0) {
      key.negative = true;
    } else if (charge.tokens >
               std::numeric_limits<int64_t>::max() - key.tokens) {
      key.past_int64 = true;
    } else {
      key.tokens += charge.tokens;
    }
    const Policy& policy = *target.ruling.policy;
    key.enforced |= !policy.shadow;
    key.stores |=
        charge.tokens > 0 || (request.counts_request && CountsRequests(policy));
    Measure(i, target.ruling, key.slot, now, out);
  }
  return absl::OkStatus();
}

void Ledger::Weigh(const ChargeRequest& request, Time now,
                   Decision& out) const {
  Objection enforced;
  Objection shadow;
  for (LimitUsage& usage : out.limits) {
    const Target& key = targets_[targets_[usage.charge].first];
    const bool on_tokens = usage.limit->meter == Meter::kTokens;
    const int64_t least = request.charges[usage.charge].needs_a_token ? 1 : 0;
    const int64_t wanted = on_tokens ? std::max(key.tokens, least) : 1;
    if (key.negative) {
      usage.reason = Reason::kNegative;
    } else if (key.past_int64 && on_tokens) {
      usage.reason = Reason::kAboveLimit;
    } else {
      usage.reason = Judge(usage.amount, usage.used, wanted);
    }
    if (usage.reason == Reason::kNone) continue;
    const Duration wait =
        usage.reason == Reason::kExhausted
            ? Wait(usage, key.slot, usage.used - (usage.amount - wanted), now)
            : Duration::zero();
    // A negative amount is no matter of policy, so shadow mode does not waive
    // it.
    (usage.policy->shadow && !key.negative ? shadow : enforced)
        .Add(usage.reason, wait);
  }
  out.accepted = enforced.reason == Reason::kNone;
  out.shadow_denied = out.accepted && shadow.reason != Reason::kNone;
  const Objection& reported = out.accepted ? shadow : enforced;
  out.reason = reported.reason;
  out.retry_after = reported.wait;
}

absl::Status Ledger::CheckStorable(Method method, const ChargeRequest& request,
                                   const Decision& decision) const {
  const bool reserves = method == Method::kReserve;
  bool grows = reserves || !request.request_id.empty();
  bool adds_key = false;
  for (size_t i = 0; i < request.charges.size(); ++i) {
    const Target& key = targets_[i];
    if (key.first != i) continue;
    const bool stores = key.stores && key.CountsIn(decision);
    if (stores) {
      if (auto status = CheckRange(key.slot, key.tokens, key.past_int64);
          !status.ok()) {
        return status;
      }
    }
    grows |= stores;
    adds_key |= key.slot == kNoSlot && (stores || reserves);
  }
  if (!grows) return absl::OkStatus();
  if (method == Method::kRecord) return CheckRoom(Growth::kFact);
  return CheckRoom(adds_key ? Growth::kNewKey : Growth::kWrite);
}

void Ledger::Store(Method method, const ChargeRequest& request, Time now,
                   Decision& out) {
  const bool reserves = method == Method::kReserve;
  claims_.clear();
  for (size_t i = 0; i < request.charges.size(); ++i) {
    const Target& target = targets_[i];
    Target& key = targets_[target.first];
    const bool counted = key.CountsIn(out);
    const bool stores = key.stores && counted;
    if (key.slot == kNoSlot && (stores || reserves)) {
      key.slot = state_.Insert(request.charges[i].key);
    }
    if (target.first != i) {
      // The event is stored already, but this policy's retention applies too.
      if (stores) state_.Charge(key.slot, target.ruling.tier, {}, now);
      continue;
    }
    const internal::Position hint =
        stores ? state_.Charge(key.slot, key.ruling.tier, UsageOf(key, request),
                               now)
               : 0;
    if (reserves) {
      LedgerState::Claim& claim = claims_.emplace_back();
      claim.key = key.slot;
      claim.hint = hint;
      claim.terms.tier = key.ruling.tier;
      claim.terms.named = key.ruling.named;
      claim.terms.primary = i == 0;
      claim.terms.counted = counted;
      if (counted) AddAmounts(request, i, claim.terms);
    }
  }
  if (reserves) {
    out.reservation =
        state_.Reserve(claims_, options_.reservation_lifetime, now);
  }
}

}  // namespace tokenbudget

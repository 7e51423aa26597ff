// Settle and Refund: the operations that give tokens back.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "core/ledger/fingerprint.h"
#include "core/ledger/ledger.h"

namespace tokenbudget {
namespace {

absl::Status CheckShape(const SettleRequest& request) {
  if (request.restated.size() > kMaxKeysPerCall) {
    return absl::InvalidArgumentError(
        absl::StrCat("a call takes at most ", kMaxKeysPerCall, " keys"));
  }
  if (request.tokens < 0 ||
      std::ranges::any_of(
          request.restated, [](const Charge& c) { return c.tokens < 0; })) {
    return absl::InvalidArgumentError("settled usage must not be negative");
  }
  return absl::OkStatus();
}

// The order of the restated keys makes no difference.
uint64_t FingerprintOf(const SettleRequest& request) {
  uint64_t sum = Fingerprint().Add(request.tokens).value();
  for (const Charge& charge : request.restated) {
    sum += Fingerprint().Add(charge.key).Add(charge.tokens).value();
  }
  return sum;
}

// Restated amounts replace the key's own amounts or, if it had none, its share
// of `tokens`. Adds the number of those for this key to `restated_count`.
absl::int128 ActualOf(const SettleRequest& request, std::string_view key,
                      const Terms& terms, size_t& restated_count) {
  std::optional<absl::int128> restated;
  for (const Charge& charge : request.restated) {
    if (charge.key != key) continue;
    restated = restated.value_or(0) + charge.tokens;
    ++restated_count;
  }
  const absl::int128 following = absl::int128(request.tokens) * terms.followers;
  if (!terms.own) return restated.value_or(following);
  return following + restated.value_or(*terms.own);
}

}  // namespace

// Fills corrections_, or finds why the settlement cannot be made.
absl::Status Ledger::PlanSettle(const SettleRequest& request,
                                const Reservation& reservation, Time now) {
  corrections_.clear();
  size_t restated_count = 0;
  bool grows = false;
  for (SlotId id = reservation.holds; id != kNoSlot;) {
    const Hold& hold = state_.reservations().hold(id);
    id = hold.sibling;
    const absl::int128 actual = ActualOf(request, state_.keys().key(hold.key),
                                         hold.terms, restated_count);
    state_.Expire(hold.key, now);
    const absl::int128 change =
        hold.terms.counted ? actual - hold.terms.estimate : 0;
    if (change > 0) {
      grows = true;
      if (auto status =
              CheckRange(hold.key, static_cast<int64_t>(change),
                         actual > std::numeric_limits<int64_t>::max());
          !status.ok()) {
        return status;
      }
    }
    Correction& correction = corrections_.emplace_back();
    correction.hold = &hold;
    correction.change = static_cast<int64_t>(change);
  }
  if (restated_count != request.restated.size()) {
    return absl::InvalidArgumentError(
        "`also` names a key that is not part of the reservation");
  }
  return grows ? CheckRoom(Growth::kFact) : absl::OkStatus();
}

// If no policy covers the key any more, its old tier still gives the retention.
Ledger::Ruling Ledger::SettleRuling(const Hold& hold) const {
  const std::string_view key = state_.keys().key(hold.key);
  if (const Ruling ruling = OverrideRuling(key); ruling.policy != nullptr) {
    return ruling;
  }
  const TierId tier = hold.terms.tier;
  if (hold.terms.named && TierRuling(tier).policy != nullptr)
    return TierRuling(tier);
  const std::optional<PolicySet::Index> index = policies_->Match(key);
  return index ? RulingOf(index) : TierRuling(tier);
}

absl::Status Ledger::Settle(const SettleRequest& request, Time now,
                            Decision& out) {
  Begin(out);
  if (auto status = CheckShape(request); !status.ok()) return status;
  const Reservation* reservation =
      state_.FindReservation(request.reservation, now);
  if (reservation == nullptr) {
    return absl::NotFoundError(
        "the reservation is unknown or past its lifetime, or its key was "
        "reset");
  }
  const uint64_t fingerprint = FingerprintOf(request);
  if (const std::optional<Settlement>& before = reservation->settlement) {
    if (before->fingerprint != fingerprint) {
      return absl::FailedPreconditionError(
          "the reservation was already settled at another amount");
    }
    out.replayed = true;
    out.remaining = before->remaining;
    out.debt = before->debt;
    return absl::OkStatus();
  }

  if (auto status = PlanSettle(request, *reservation, now); !status.ok()) {
    return status;
  }
  for (const auto& [hold, change] : corrections_) {
    const Ruling ruling = SettleRuling(*hold);
    if (change > 0) {
      state_.Charge(hold->key, ruling.tier, {.tokens = change}, now);
    } else if (change < 0 &&
               state_.keys()[hold->key].log.Holds(reservation->time)) {
      state_.Return(hold->key, reservation->time, -change, hold->hint, now);
    }
    Report(hold->terms.primary ? 0 : 1, ruling, hold->key, now, out);
  }
  state_.Settle(request.reservation, {fingerprint, out.remaining, out.debt},
                options_.id_horizon, now);
  return absl::OkStatus();
}

absl::Status Ledger::Refund(const Charge& charge, Time now, Decision& out) {
  Begin(out);
  Ruling ruling;
  if (auto status = CheckKey(charge.key); !status.ok()) return status;
  if (auto status = Rule(charge, now, ruling); !status.ok()) return status;
  if (charge.tokens < 0) {
    return absl::InvalidArgumentError("a refund must not be negative");
  }
  const SlotId slot = state_.Find(charge.key, now);
  if (slot != kNoSlot) GiveBack(slot, charge.tokens, now);
  Report(0, ruling, slot, now, out);
  return absl::OkStatus();
}

void Ledger::GiveBack(SlotId slot, int64_t tokens, Time now) {
  const internal::EventLog& log = state_.keys()[slot].log;
  const Reservations& reservations = state_.reservations();
  SlotId next_hold = state_.keys()[slot].holds;
  for (Time after = Time::min(); tokens > 0;) {
    const std::optional<Event> event = log.FirstTokensAfter(after);
    if (!event) return;
    int64_t free = event->usage.tokens;
    for (; next_hold != kNoSlot;
         next_hold = reservations.NewerHold(next_hold)) {
      const Hold& hold = reservations.hold(next_hold);
      const Reservation& reservation = reservations[hold.reservation];
      if (reservation.time > event->time) break;
      if (hold.terms.counted && state_.IsLive(reservation, now) &&
          log.Holds(reservation.time)) {
        free -= std::min(free, hold.terms.estimate);
      }
    }
    const int64_t part = std::min(tokens, free);
    if (part > 0) state_.Return(slot, event->time, part, 0, now);
    tokens -= part;
    after = event->time;
  }
}

}  // namespace tokenbudget

// The changes to a LedgerState.

#include "core/ledger/state.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "absl/container/inlined_vector.h"

namespace tokenbudget {

using internal::EventLog;

void LedgerState::Resume(Time now) {
  if (last_effect_ != Time::min()) total_outage_ += now - last_effect_;
  Emit(now, [&] { return effect::Resumed{total_outage_}; });
}

void LedgerState::Expire(SlotId slot, Time now) {
  const Time cutoff = retention_.CutoffOf(keys_[slot].cohort, now);
  ChangeLog(slot, [&](EventLog& log) { log.Expire(cutoff); });
}

SlotId LedgerState::Insert(std::string_view key) {
  ++owed_.keys;
  return keys_.Insert(key);
}

internal::Position LedgerState::Charge(SlotId slot, TierId tier, Usage usage,
                                       Time now) {
  KeyState& key = keys_[slot];
  if (key.log.empty()) {
    retention_.Restart(key.cohort, tier);
  } else {
    retention_.Extend(key.cohort, tier);
  }
  internal::Position hint = 0;
  if (usage != Usage{}) {
    const Retention& retention = retention_[key.cohort].retention;
    ChangeLog(slot, [&](EventLog& log) {
      hint = log.Push({.time = now, .usage = usage});
      if (retention.step != Duration::zero()) {
        // Events of one instant are never parted, so those of `now` wait.
        log.Merge(Cutoff(now, std::max(retention.exact, Duration(1))),
                  retention.step);
      }
    });
  }
  Emit(now, [&] { return effect::Charged{keys_.key(slot), tier, usage}; });
  return hint;
}

void LedgerState::Return(SlotId slot, Time event_time, int64_t tokens,
                         internal::Position hint, Time now) {
  keys_[slot].log.Reduce(event_time, tokens, hint);
  Emit(now,
       [&] { return effect::Returned{keys_.key(slot), event_time, tokens}; });
}

void LedgerState::Reset(SlotId slot, Time now) {
  ChangeLog(slot, [&](EventLog& log) { log.Expire(now); });
  reservations_.Reset(slot);
  Emit(now, [&] { return effect::KeyReset{keys_.key(slot)}; });
}

void LedgerState::DefineTiers(std::span<const Tier> tiers, Time now) {
  retention_.Define(tiers, now);
  Emit(now, [&] { return effect::TiersDefined{tiers}; });
}

const Override* LedgerState::FindOverride(std::string_view key) const {
  if (overrides_.size() == 0) return nullptr;
  const SlotId slot = overrides_.Find(key);
  return slot == kNoSlot ? nullptr : &overrides_[slot];
}

void LedgerState::SetOverride(std::string_view key, const Override* value,
                              Time now) {
  const auto heap_bytes = [](const Override& stored) {
    return stored.policy.size() +
           stored.amounts.size() * sizeof(stored.amounts[0]);
  };
  if (const SlotId old = overrides_.Find(key); old != kNoSlot) {
    heap_bytes_ -= heap_bytes(overrides_[old]);
    overrides_.Erase(old);
  }
  if (value != nullptr) {
    heap_bytes_ += heap_bytes(*value);
    overrides_[overrides_.Insert(key)] = *value;
  }
  Emit(now, [&] { return effect::Overridden{key, value}; });
}

Handle LedgerState::Reserve(std::span<const Claim> claims, Duration lifetime,
                            Time now) {
  ++owed_.reservations;
  const Handle handle = reservations_.Open(now, now + lifetime);
  for (const Claim& claim : claims) {
    reservations_.AddHold(handle.slot, claim.key, claim.terms, claim.hint);
  }
  absl::InlinedVector<effect::Reserved::Key, 4> keys;
  Emit(now, [&] {
    for (const Claim& claim : claims) {
      keys.push_back({keys_.key(claim.key), claim.terms});
    }
    return effect::Reserved{handle, now, now + lifetime, keys};
  });
  return handle;
}

void LedgerState::Settle(Handle handle, const Settlement& settlement,
                         Duration horizon, Time now) {
  const Time expires = Serving(now) + horizon;
  reservations_.Settle(handle.slot, settlement, expires);
  Emit(now, [&] { return effect::Settled{handle, settlement, expires}; });
}

const Reservation* LedgerState::FindReservation(Handle handle, Time now) {
  const Reservation* found = reservations_.Find(handle);
  return found != nullptr && IsLive(*found, now) ? found : nullptr;
}

const Receipt* LedgerState::FindReceipt(std::string_view scoped_id,
                                        Time now) const {
  const SlotId slot = receipts_.Find(scoped_id);
  return slot != kNoSlot && receipts_[slot].expires > Serving(now)
             ? &receipts_[slot]
             : nullptr;
}

void LedgerState::Remember(std::string_view scoped_id, const Receipt& receipt,
                           Time now) {
  SlotId slot = receipts_.Find(scoped_id);
  if (slot == kNoSlot) {
    ++owed_.receipts;
    slot = receipts_.Insert(scoped_id);
  }
  receipts_[slot] = receipt;
  Emit(now, [&] { return effect::Remembered{scoped_id, receipt}; });
}

LedgerStats LedgerState::stats() const {
  return {.keys = keys_.size(),
          .events = events_,
          .reservations = reservations_.size(),
          .request_ids = receipts_.size(),
          .overrides = overrides_.size(),
          .bytes = bytes()};
}

}  // namespace tokenbudget

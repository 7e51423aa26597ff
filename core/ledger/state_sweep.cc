// Frees what has expired in a LedgerState. No answer depends on when this runs.

#include <cstddef>
#include <utility>

#include "core/ledger/state.h"

namespace tokenbudget {
namespace {

constexpr size_t kVisitsPerInsert = 2;
constexpr size_t kVisitsPerSlice = 128;

}  // namespace

void LedgerState::PayOwed(Time now) {
  const Counts owed = std::exchange(owed_, {});
  SweepSome({.keys = owed.keys * kVisitsPerInsert,
             .reservations = owed.reservations * kVisitsPerInsert,
             .receipts = owed.receipts * kVisitsPerInsert},
            /*trim=*/false, now);
}

bool LedgerState::Sweep(Time now) {
  return SweepSome({kVisitsPerSlice, kVisitsPerSlice, kVisitsPerSlice},
                   /*trim=*/true, now) >= kVisitsPerSlice / 8;
}

size_t LedgerState::SweepSome(Counts visits, bool trim, Time now) {
  size_t freed = 0;
  reservations_.Sweep(visits.reservations, [&](SlotId slot) {
    if (!IsLive(reservations_[slot], now)) {
      reservations_.Erase(slot);
      ++freed;
    }
    return true;
  });
  receipts_.Sweep(visits.receipts, [&](SlotId slot) {
    if (receipts_[slot].expires <= Serving(now)) {
      receipts_.Erase(slot);
      ++freed;
    }
    return true;
  });
  keys_.Sweep(visits.keys, [&](SlotId slot) {
    KeyState& key = keys_[slot];
    if (!trim && key.log.newest() > retention_.CutoffOf(key.cohort, now)) {
      return true;
    }
    Expire(slot, now);
    if (key.log.has_memory_to_free()) {
      ++freed;
      return false;
    }
    if (key.log.empty() && key.holds == kNoSlot) {
      ChangeLog(slot, [](internal::EventLog& log) { log.Clear(); });
      retention_.Leave(key.cohort);
      keys_.Erase(slot);
      ++freed;
    }
    return true;
  });
  return freed;
}

}  // namespace tokenbudget

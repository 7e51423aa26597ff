#ifndef CORE_LEDGER_STATE_H_
#define CORE_LEDGER_STATE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "core/ledger/effect.h"
#include "core/ledger/reservations.h"
#include "core/ledger/retention.h"
#include "tokenbudget/internal/event_log.h"
#include "tokenbudget/internal/key_table.h"
#include "tokenbudget/time.h"

namespace tokenbudget {

struct LedgerStats {
  // The counts include what has expired and is not swept yet.
  size_t keys = 0;
  size_t events = 0;
  size_t reservations = 0;
  size_t request_ids = 0;
  size_t overrides = 0;
  size_t bytes = 0;
};

// Everything that the ledger remembers, and every way it can change. It decides
// nothing and knows no policies. Each change goes to the sink as an effect, and
// Apply makes the same change from the effect. One thread at a time; `now` must
// never decrease.
class LedgerState {
 public:
  LedgerState() = default;
  LedgerState(const LedgerState&) = delete;
  LedgerState& operator=(const LedgerState&) = delete;

  // Journals.

  // The sink must outlive its use here. Null sends effects nowhere.
  void set_sink(EffectSink* sink) { sink_ = sink; }
  // Replays an effect; set no sink before the replay is over. Fails with
  // DATA_LOSS, changing nothing, if this state could not have led to it. Any
  // input is safe. It sweeps as it goes, so memory follows live state.
  absl::Status Apply(Time now, const Effect& effect);
  // Emits effects, all at `now`, that rebuild what is live then. `now` must not
  // be after the next effect that will be applied on top of them. It visits
  // everything, so it is for a copy of the state, not the serving one.
  void Export(Time now, EffectSink& sink);
  // The time of the latest effect, or Time::min().
  Time last_effect() const { return last_effect_; }
  // Call once after a replay, when the sink is set. The time since the latest
  // effect counts as an outage, which request ids do not age by.
  void Resume(Time now);

  // Keys. A slot is valid until the next Tidy or Sweep.

  // Makes coming calls on up to kPrefetchGroup keys faster, and changes
  // nothing.
  static constexpr size_t kPrefetchGroup = KeyStates::kPrefetchGroup;
  void Prefetch(std::span<const std::string_view> keys) const {
    keys_.Prefetch(
        keys, [](const KeyState& key) { key.log.Prefetch(); },
        [](const KeyState& key) { key.log.PrefetchEnds(); });
  }
  // kNoSlot if the key is absent. Otherwise its expired events are dropped.
  SlotId Find(std::string_view key, Time now) {
    const SlotId slot = keys_.Find(key);
    if (slot != kNoSlot) Expire(slot, now);
    return slot;
  }
  void Expire(SlotId slot, Time now);
  // The key must be absent.
  SlotId Insert(std::string_view key);
  const KeyStates& keys() const { return keys_; }
  // The key must have been expired at `now`, and its tokens must stay within
  // int64. Returns a hint for Return.
  internal::Position Charge(SlotId slot, TierId tier, Usage usage, Time now);
  void Return(SlotId slot, Time event_time, int64_t tokens,
              internal::Position hint, Time now);
  void Reset(SlotId slot, Time now);

  const RetentionTable& retention() const { return retention_; }
  void DefineTiers(std::span<const Tier> tiers, Time now);

  const internal::KeyTable<std::string, Override>& overrides() const {
    return overrides_;
  }
  const Override* FindOverride(std::string_view key) const;
  void SetOverride(std::string_view key, const Override* value, Time now);

  // Reservations and request ids. The finders ignore what has expired.

  struct Claim {
    SlotId key = kNoSlot;
    Terms terms;
    internal::Position hint = 0;
  };
  Handle Reserve(std::span<const Claim> claims, Duration lifetime, Time now);
  void Settle(Handle handle, const Settlement& settlement, Duration horizon,
              Time now);
  const Reservation* FindReservation(Handle handle, Time now);
  bool IsLive(const Reservation& reservation, Time now) const {
    return reservation.expires > (reservation.settlement ? Serving(now) : now);
  }
  const Reservations& reservations() const { return reservations_; }

  // Makes a coming call with a new id faster, and changes nothing.
  void PrefetchReceipt(std::string_view scoped_id) const {
    receipts_.PrefetchAbsent(scoped_id);
  }
  const Receipt* FindReceipt(std::string_view scoped_id, Time now) const;
  void Remember(std::string_view scoped_id, const Receipt& receipt, Time now);
  Time Serving(Time now) const { return now - total_outage_; }

  // Memory.

  // Sweeps a little for each entry added since the last call, which keeps up
  // with any rate of new entries.
  void Tidy(Time now) {
    if (owed_.keys + owed_.reservations + owed_.receipts != 0) PayOwed(now);
  }
  // Sweeps one slice of some microseconds. Returns whether it freed enough that
  // another is worth doing soon.
  bool Sweep(Time now);
  size_t bytes() const {
    return keys_.bytes() + reservations_.bytes() + receipts_.bytes() +
           overrides_.bytes() + heap_bytes_;
  }
  LedgerStats stats() const;

 private:
  class Replayer;
  struct Counts {
    size_t keys = 0;
    size_t reservations = 0;
    size_t receipts = 0;
  };

  template <typename Change>
  void ChangeLog(SlotId slot, Change change) {
    internal::EventLog& log = keys_[slot].log;
    const internal::EventLog::Footprint before = log.footprint();
    change(log);
    const internal::EventLog::Footprint after = log.footprint();
    events_ += after.events - before.events;
    heap_bytes_ += after.heap_bytes - before.heap_bytes;
  }
  template <typename MakeEffect>
  void Emit(Time now, MakeEffect make) {
    last_effect_ = now;
    if (sink_ != nullptr) sink_->Append(now, make());
  }
  void PayOwed(Time now);
  // Returns how many visits freed something. With `trim`, it also drops the
  // expired events of keys that still hold others.
  size_t SweepSome(Counts visits, bool trim, Time now);

  EffectSink* sink_ = nullptr;
  RetentionTable retention_;
  KeyStates keys_;
  Reservations reservations_{keys_};
  // A scoped id holds the request id and the key.
  internal::KeyTable<std::string, Receipt, internal::CompactString<40>>
      receipts_;
  internal::KeyTable<std::string, Override> overrides_;
  Time last_effect_ = Time::min();
  Duration total_outage_{};
  SlotId restoring_ = kNoSlot;  // The key that EventsRestored adds to.
  size_t events_ = 0;
  size_t heap_bytes_ = 0;
  Counts owed_;
};

}  // namespace tokenbudget

#endif  // CORE_LEDGER_STATE_H_

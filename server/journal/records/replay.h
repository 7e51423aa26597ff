#ifndef SERVER_JOURNAL_RECORDS_REPLAY_H_
#define SERVER_JOURNAL_RECORDS_REPLAY_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/ledger/effect.h"
#include "core/ledger/state.h"
#include "server/journal/records/downtime.h"

namespace tokenbudget::journal {

// Rebuilds a state from the batches of a snapshot and of the log after it, and
// can write it out as a new snapshot. Recovery and compaction both are this.
// One thread at a time.
class Replay {
 public:
  // Is called every few microseconds of Apply and Snapshot. It may pause, and
  // returns false to make them end as CANCELLED.
  using Pace = std::function<bool()>;

  // The state must be new, and have no sink.
  explicit Replay(LedgerState& state, Pace pace = nullptr)
      : state_(state), pace_(std::move(pace)) {}

  // After DATA_LOSS, the state holds part of the batch.
  absl::Status Apply(std::string_view batch);

  // Applies what it can of a batch, although earlier ones may be lost. Returns
  // how many effects it had to leave out. It makes up the tiers that were lost,
  // up to `max_tiers` in all.
  uint64_t Salvage(std::string_view batch, size_t max_tiers);
  // Says that batches are lost between the last one and the next.
  void SkipGap();

  // Brings the state up to the last clock mark. Call it after the last batch.
  absl::Status Finish();
  // After Finish, it is absent only if there was no history.
  const std::optional<ClockMark>& mark() const { return mark_; }
  // One for each effect, and for each event of a snapshot.
  uint64_t events() const { return events_; }

  // After Finish, passes `write` the batches that rebuild what is live, up to
  // its first error. Each is at most one effect longer than `batch_bytes`.
  absl::Status Snapshot(
      size_t batch_bytes,
      absl::FunctionRef<absl::Status(std::string_view batch)> write);

 private:
  // Counts an effect towards the next call of `pace_`.
  absl::Status Step(const Effect& effect);
  void WarmCache() const;
  absl::Status ApplyQueue();
  absl::Status ApplyEffect(Time now, const Effect& effect);
  // Applies an effect that changes nothing but the time.
  absl::Status ServeUntil(Time now);
  bool MayReturnLostTokens(const Effect& effect) const;
  void StandInForLostTiers(Time now, size_t needed);

  LedgerState& state_;
  const Pace pace_;
  size_t unpaced_ = 0;
  std::optional<ClockMark> mark_;
  uint64_t events_ = 0;
  bool has_gap_ = false;
  std::vector<std::pair<Time, Effect>> queue_;  // Read, and not yet applied.
};

}  // namespace tokenbudget::journal

#endif  // SERVER_JOURNAL_RECORDS_REPLAY_H_

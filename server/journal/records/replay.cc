#include "server/journal/records/replay.h"

#include <array>
#include <span>
#include <variant>

#include "server/journal/records/record_reader.h"
#include "server/journal/records/record_writer.h"

namespace tokenbudget::journal {
namespace {

constexpr size_t kQueuedEffects = LedgerState::kPrefetchGroup;

constexpr size_t kEventsPerPace = 32;

size_t EventsIn(const Effect& effect) {
  const auto* restored = std::get_if<effect::EventsRestored>(&effect);
  return restored != nullptr ? restored->events.size() : 1;
}

// The lists of other effects last only until the next one is read.
bool ViewsOnlyTheBatch(const Effect& effect) {
  return std::holds_alternative<effect::Charged>(effect) ||
         std::holds_alternative<effect::Remembered>(effect) ||
         std::holds_alternative<effect::Returned>(effect) ||
         std::holds_alternative<effect::Settled>(effect);
}

class BatchCutter final : public EffectSink {
 public:
  using Write = absl::FunctionRef<absl::Status(std::string_view)>;
  using Step = absl::FunctionRef<absl::Status(const Effect&)>;

  BatchCutter(size_t batch_bytes, Write write, Step step)
      : batch_bytes_(batch_bytes), write_(write), step_(step) {}

  void Append(Time now, const Effect& effect) override {
    if (status_.ok()) status_ = step_(effect);
    if (!status_.ok()) return;
    records_.Append(now, effect);
    if (records_.batch().size() < batch_bytes_) return;
    status_ = write_(records_.batch());
    records_.Clear();
  }
  absl::Status Finish(const ClockMark& mark) {
    records_.AppendMark(mark);
    return status_.ok() ? write_(records_.batch()) : status_;
  }

 private:
  size_t batch_bytes_;
  Write write_;
  Step step_;
  RecordWriter records_;
  absl::Status status_;
};

}  // namespace

absl::Status Replay::Apply(std::string_view batch) {
  const auto enqueue = [this](Time now, const Effect& effect) {
    queue_.emplace_back(now, effect);
    return queue_.size() < kQueuedEffects && ViewsOnlyTheBatch(effect)
               ? absl::OkStatus()
               : ApplyQueue();
  };
  absl::Status status = ReadBatch(batch, enqueue, mark_);
  status.Update(ApplyQueue());
  return status;
}

absl::Status Replay::Finish() {
  const Time last_effect = state_.last_effect();
  if (!mark_ && last_effect == Time::min()) return absl::OkStatus();
  // Only salvage finds effects past the last mark. What the host's clocks
  // showed then is unknown, so no downtime is credited.
  if (!mark_ || mark_->time < last_effect) {
    mark_ = {.time = last_effect, .wall = Time::max()};
  }
  return ServeUntil(mark_->time);
}

absl::Status Replay::Snapshot(
    size_t batch_bytes,
    absl::FunctionRef<absl::Status(std::string_view batch)> write) {
  if (!mark_) return absl::OkStatus();
  const auto step = [this](const Effect& effect) { return Step(effect); };
  BatchCutter cutter(batch_bytes, write, step);
  state_.Export(mark_->time, cutter);
  return cutter.Finish(*mark_);
}

// Replay mostly waits for memory, since each effect touches a key that is not
// in the cache. In short loops of look-ups those waits overlap.
void Replay::WarmCache() const {
  std::array<std::string_view, LedgerState::kPrefetchGroup> keys;
  size_t count = 0;
  for (const auto& [now, effect] : queue_) {
    if (const auto* charged = std::get_if<effect::Charged>(&effect)) {
      keys[count++] = charged->key;
    } else if (const auto* id = std::get_if<effect::Remembered>(&effect)) {
      state_.PrefetchReceipt(id->scoped_id);
    }
  }
  state_.Prefetch({keys.data(), count});
}

absl::Status Replay::ApplyQueue() {
  if (queue_.size() > 2) WarmCache();
  absl::Status status;
  for (const auto& [now, effect] : queue_) {
    status = ApplyEffect(now, effect);
    if (!status.ok()) break;
  }
  queue_.clear();
  return status;
}

absl::Status Replay::ApplyEffect(Time now, const Effect& effect) {
  absl::Status status = state_.Apply(now, effect);
  if (!status.ok()) return status;
  events_ += EventsIn(effect);
  return Step(effect);
}

absl::Status Replay::Step(const Effect& effect) {
  unpaced_ += EventsIn(effect);
  if (unpaced_ < kEventsPerPace) return absl::OkStatus();
  unpaced_ = 0;
  return !pace_ || pace_() ? absl::OkStatus() : absl::CancelledError();
}

absl::Status Replay::ServeUntil(Time now) {
  return state_.Apply(now, effect::Resumed{now - state_.Serving(now)});
}

}  // namespace tokenbudget::journal

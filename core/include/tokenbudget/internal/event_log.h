#ifndef TOKENBUDGET_INTERNAL_EVENT_LOG_H_
#define TOKENBUDGET_INTERNAL_EVENT_LOG_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "tokenbudget/internal/long_series.h"
#include "tokenbudget/internal/prefetch.h"
#include "tokenbudget/internal/series.h"
#include "tokenbudget/internal/short_series.h"
#include "tokenbudget/time.h"
#include "tokenbudget/usage.h"

namespace tokenbudget::internal {

// One key's spend, in time order. The object is 16 bytes and holds a lone event
// itself; a busy key typically takes 8 or 9 bytes an event. No read, write or
// expiry is linear in the number of events.
//
// Old events can be merged into steps. A step has the time of its newest
// member, so nothing in it expires early. Not thread-safe, not even its const
// methods.
class EventLog {
 public:
  // A caller that follows several windows gives each its own lane, which makes
  // each search start where that window last began.
  static constexpr size_t kLanes = 8;

  EventLog() = default;
  EventLog(const EventLog&) = delete;
  EventLog& operator=(const EventLog&) = delete;
  ~EventLog() { Clear(); }

  bool empty() const { return newest_ == Time::min(); }
  // Time::min() when empty.
  Time newest() const { return newest_; }
  struct Footprint {
    size_t events;  // A step is one.
    size_t heap_bytes;
  };
  Footprint footprint() const;

  // These start loading what the next call will read: the first part, and once
  // that has arrived, the oldest and newest events.
  void Prefetch() const;
  void PrefetchEnds() const {
    if (is_long()) as_long().events.PrefetchEnds();
  }

  // Everything stored.
  int64_t Held(Meter meter) const;
  // Whether the newest event is above zero on the meter. It must not be empty.
  bool NewestCounts(Meter meter) const;
  // The events after `cutoff`.
  int64_t Since(Time cutoff, Meter meter, size_t lane) const;
  // The time of the event whose expiry first frees `amount` of what lies after
  // `cutoff`. `amount` is from 1 to Since(cutoff).
  Time Freeing(Time cutoff, Meter meter, int64_t amount, size_t lane) const;

  // Drops the events up to and including `cutoff`.
  void Expire(Time cutoff);
  // Expire frees a bounded amount of memory. While this holds, call it again.
  bool has_memory_to_free() const;
  // Drops and frees everything at once.
  void Clear();

  // Appends an event of one request or none, no older than newest(). The tokens
  // held must stay within int64. Returns a hint for Reduce.
  Position Push(Event event);

  // Whether an event that was pushed at `time` is still stored.
  bool Holds(Time time) const;
  // Takes tokens off the events at `time`, or the step they are in. Those must
  // hold that many.
  void Reduce(Time time, int64_t tokens, Position hint);
  // The oldest time after `cutoff` that holds tokens, with all its usage.
  std::optional<Event> FirstTokensAfter(Time cutoff) const;

  // Merges events up to `cutoff`, which is before newest(), into steps that end
  // at multiples of `step`. It waits until that saves memory and does a bounded
  // amount of work. What it does depends only on the stored events.
  void Merge(Time cutoff, Duration step);

  // For snapshots: the steps and then the events, oldest first.
  void ForEach(absl::FunctionRef<void(Event event, bool is_step)> visit) const;
  // No member of a stored step is older than this.
  Time steps_from() const;
  bool has_only_steps() const;
  // Appends a step. has_only_steps() must hold.
  void RestoreStep(Event step, Time steps_from);

 private:
  using Steps = LongSeries;
  struct Long {
    // If there are any, they are older than the events.
    std::unique_ptr<Steps> steps;
    LongSeries events;
    std::array<Position, kLanes> event_hints{};
    Time steps_from;
    std::array<Position, kLanes> step_hints{};
  };

  // word_ is 0 when nothing is stored or allocated; the tokens of one event of
  // one request, shifted up over a set low bit; a Long* with kLongTag added; or
  // a ShortSeries*, with kWideTag added if it spans many cache lines.
  static constexpr uint64_t kSingleTag = 1;
  static constexpr uint64_t kLongTag = 2;
  static constexpr uint64_t kWideTag = 4;
  static constexpr Position kMostShort = kBlockEvents - 1;

  bool is_long() const { return (word_ & 3) == kLongTag; }
  bool is_short() const { return (word_ & 3) == 0 && word_ != 0; }
  // NOLINTBEGIN(performance-no-int-to-ptr)
  Long& as_long() const { return *reinterpret_cast<Long*>(word_ - kLongTag); }
  ShortSeries& as_short() const {
    return *reinterpret_cast<ShortSeries*>(word_ & ~kWideTag);
  }
  // NOLINTEND(performance-no-int-to-ptr)
  Steps* steps() const { return is_long() ? as_long().steps.get() : nullptr; }

  // Calls `visit` with the series of the events that are not merged.
  template <typename Visit>
  auto VisitEvents(Visit visit) const {
    if (is_long()) return visit(as_long().events);
    if (is_short()) return visit(as_short());
    return visit(SingleSeries{word_ & kSingleTag, newest_, word_ >> 1});
  }

  bool StepsAreFresh(Time cutoff) const {
    return steps()->oldest() > cutoff && !steps()->has_blocks_to_free();
  }
  void ExpireLong(Time cutoff);
  Position PushSlowly(Event event);
  void MakeLong();
  void Replace(uint64_t word);

  Time newest_ = Time::min();
  uint64_t word_ = 0;
};

// Where a short series' two ends are is not known until its first cache line
// has arrived, so it fetches them all.
inline void EventLog::Prefetch() const {
  if (!is_short() && !is_long()) return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* bytes = reinterpret_cast<const char*>(word_);
  for (size_t line = 0; line < 4; ++line) PrefetchLine(bytes + 64 * line);
  if ((word_ & kWideTag) == 0) return;
  for (size_t line = 4; line < 8; ++line) PrefetchLine(bytes + 64 * line);
}

inline EventLog::Footprint EventLog::footprint() const {
  if (is_short()) {
    return {Count(as_short()), as_short().bytes()};
  }
  if (!is_long()) return {word_ & kSingleTag, 0};
  const Long& log = as_long();
  Footprint total = {Count(log.events), sizeof(Long) + log.events.bytes()};
  if (log.steps != nullptr) {
    total.events += Count(*log.steps);
    total.heap_bytes += sizeof(Steps) + log.steps->bytes();
  }
  return total;
}

[[gnu::always_inline]] inline int64_t EventLog::Held(Meter meter) const {
  if (is_long() && meter == Meter::kTokens) {
    return as_long().events.tokens() +
           (steps() != nullptr ? steps()->tokens() : 0);
  }
  const auto all = [meter](const auto& series) {
    return Between(series, series.begin(), series.end(), meter);
  };
  return VisitEvents(all) + (steps() != nullptr ? all(*steps()) : 0);
}

inline bool EventLog::NewestCounts(Meter meter) const {
  return VisitEvents([meter](const auto& events) {
    return Count(events) > 0 &&
           Between(events, events.end() - 1, events.end(), meter) > 0;
  });
}

[[gnu::always_inline]] inline void EventLog::Expire(Time cutoff) {
  if (is_long()) {
    Long& log = as_long();
    log.events.PrefetchEnds();
    if ((log.steps != nullptr && !StepsAreFresh(cutoff)) ||
        !log.events.TryExpire(cutoff)) {
      ExpireLong(cutoff);
    }
    return;
  }
  // A short series stays allocated, since its key is likely to spend again.
  if (is_short()) {
    Prefetch();
    as_short().Expire(cutoff);
  } else if (newest_ <= cutoff) {
    word_ = 0;
  }
  if (newest_ <= cutoff) newest_ = Time::min();
}

[[gnu::always_inline]] inline Position EventLog::Push(Event event) {
  Position at = 0;
  if (is_long()) {
    at = as_long().events.end();
    as_long().events.Push(event);
  } else if (is_short() && as_short().end() < kMostShort &&
             as_short().TryPush(event)) {
    at = as_short().end() - 1;
  } else if (word_ == 0 && event.usage.requests == 1) {
    word_ = static_cast<uint64_t>(event.usage.tokens) << 1 | kSingleTag;
  } else {
    at = PushSlowly(event);
  }
  newest_ = event.time;
  return at;
}

}  // namespace tokenbudget::internal

#endif  // TOKENBUDGET_INTERNAL_EVENT_LOG_H_

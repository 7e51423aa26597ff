// How an event log is stored: growth, expiry and merging.

#include "tokenbudget/internal/event_log.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace tokenbudget::internal {
namespace {

// A long log with this few events left goes back to being short.
constexpr Position kShortAgain = 16;
// Merging waits for this many events that are due, and then does at most this
// many steps.
constexpr Position kMergeBatch = 64;
// What EventLog::Prefetch fetches of a short series that is not tagged wide.
constexpr size_t kNarrowBytes = 208;

Position Roomy(Position count) {
  return std::min(count + count / 3 + 2, kBlockEvents);
}

}  // namespace

void EventLog::Clear() {
  Replace(0);
  newest_ = Time::min();
}

bool EventLog::has_memory_to_free() const {
  return is_long() && (as_long().events.has_blocks_to_free() ||
                       (steps() != nullptr && steps()->has_blocks_to_free()));
}

void EventLog::ExpireLong(Time cutoff) {
  Long& log = as_long();
  if (log.steps != nullptr) {
    Steps& steps = *log.steps;
    const Position first = FirstAfter(steps, cutoff);
    if (first > steps.begin()) {
      log.steps_from = steps.time(first - 1) + Duration(1);
    }
    steps.DropBefore(first);
    if (steps.empty() && !steps.has_blocks_to_free()) log.steps.reset();
  }
  log.events.DropBefore(FirstAfter(log.events, cutoff));

  const Position left = Count(log.events);
  if (left > kShortAgain) return;
  if (newest_ <= cutoff) newest_ = Time::min();
  if (log.steps != nullptr || log.events.has_blocks_to_free()) return;
  if (left == 0) return Clear();
  EventLog shorter;
  ForEachEvent(log.events, [&](Event event) { shorter.Push(event); });
  std::swap(word_, shorter.word_);
}

Position EventLog::PushSlowly(Event event) {
  const Position count = footprint().events;
  // To slide or copy pays for itself when it frees an eighth of the cells.
  const Position least = count + count / 8 + 1;
  if (least > kMostShort) {
    MakeLong();
    as_long().events.Push(event);
    return count;
  }
  if (is_short() && as_short().capacity() >= least &&
      as_short().capacity() <= 3 * Roomy(count)) {
    as_short().Slide();
    if (as_short().end() == count && as_short().TryPush(event)) return count;
  }
  ShortSeries::Ptr copy = VisitEvents([&](const auto& events) {
    return ShortSeries::Copy(events, event, Roomy(count));
  });
  const uint64_t tag = copy->bytes() > kNarrowBytes ? kWideTag : 0;
  Replace(reinterpret_cast<uint64_t>(copy.release()) + tag);
  return count;
}

void EventLog::MakeLong() {
  auto log = std::make_unique<Long>();
  ForEach([&](Event event, bool /*is_step*/) { log->events.Push(event); });
  Replace(reinterpret_cast<uint64_t>(log.release()) + kLongTag);
}

void EventLog::Replace(uint64_t word) {
  if (is_long()) std::default_delete<Long>()(&as_long());
  if (is_short()) ShortSeries::Deleter()(&as_short());
  word_ = word;
}

void EventLog::Merge(Time cutoff, Duration step) {
  static_assert(kMergeBatch > kMostShort,
                "whether events merge must not depend on how they are stored");
  if (!is_long()) return;
  Long& log = as_long();
  auto& events = log.events;
  // Most calls stop at the count, which spares them a visit to an old block.
  if (Count(events) <= kMergeBatch || Count(events) % 16 != 0 ||
      events.time(events.begin() + kMergeBatch - 1) > cutoff) {
    return;
  }
  if (log.steps == nullptr) log.steps = std::make_unique<Steps>();
  Steps& steps = *log.steps;
  if (steps.empty()) log.steps_from = events.time(events.begin());

  for (Position done = 0;
       done < kMergeBatch && events.time(events.begin()) <= cutoff; ++done) {
    const Time end = StepEnd(events.time(events.begin()), step);
    const Position after = FirstAfter(events, std::min(end, cutoff));
    const Event merged = {.time = events.time(after - 1),
                          .usage = Between(events, events.begin(), after)};
    if (!steps.empty() && steps.time(steps.end() - 1) > end - step) {
      steps.MergeIntoNewest(merged);
    } else {
      steps.Push(merged);
    }
    events.DropBefore(after);
  }
}

Time EventLog::steps_from() const {
  return steps() != nullptr ? as_long().steps_from : Time();
}

bool EventLog::has_only_steps() const {
  return VisitEvents([](const auto& events) { return Count(events) == 0; });
}

void EventLog::RestoreStep(Event step, Time steps_from) {
  if (!is_long()) MakeLong();
  Long& log = as_long();
  if (log.steps == nullptr) log.steps = std::make_unique<Steps>();
  log.steps->Push(step);
  log.steps_from = steps_from;
  newest_ = step.time;
}

}  // namespace tokenbudget::internal

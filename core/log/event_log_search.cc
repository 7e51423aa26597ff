// Finding events in a log by time and by amount.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "tokenbudget/internal/event_log.h"

namespace tokenbudget::internal {
namespace {

template <typename Series>
Position FirstAt(const Series& series, Time time) {
  return FirstAfter(series, time - Duration(1));
}

template <typename Series>
int64_t SinceIn(const Series& series, Time cutoff, Meter meter,
                Position& hint) {
  if constexpr (requires { series.oldest(); }) {
    if (series.oldest() > cutoff && meter == Meter::kTokens) {
      hint = series.begin();
      return series.tokens();
    }
  }
  hint = FirstAfter(series, cutoff, hint);
  return Between(series, hint, series.end(), meter);
}

template <typename Series>
void ReduceIn(Series& series, Time time, int64_t tokens, Position hint) {
  // Events of one time are interchangeable: they expire together.
  const bool hint_serves =
      hint >= series.begin() && hint < series.end() &&
      series.time(hint) == time &&
      Between(series, hint, hint + 1, Meter::kTokens) >= tokens;
  if (hint_serves) {
    series.Reduce(hint, static_cast<uint64_t>(tokens));
    return;
  }
  for (Position at = FirstAt(series, time); tokens > 0; ++at) {
    at = Reaching(series, at, Meter::kTokens, 1);
    if (at == series.end()) return;
    const int64_t part =
        std::min(tokens, Between(series, at, at + 1, Meter::kTokens));
    series.Reduce(at, static_cast<uint64_t>(part));
    tokens -= part;
  }
}

template <typename Series>
std::optional<Event> FirstTokensIn(const Series& series, Time cutoff) {
  const Position at =
      Reaching(series, FirstAfter(series, cutoff), Meter::kTokens, 1);
  if (at == series.end()) return std::nullopt;
  const Time time = series.time(at);
  return Event{.time = time,
               .usage = Between(series, at, FirstAfter(series, time, at))};
}

}  // namespace

int64_t EventLog::Since(Time cutoff, Meter meter, size_t lane) const {
  if (newest_ <= cutoff) return 0;
  if (!is_long()) {
    Position no_hint = 0;
    return VisitEvents([&](const auto& events) {
      return SinceIn(events, cutoff, meter, no_hint);
    });
  }
  Long& log = as_long();
  int64_t used = SinceIn(log.events, cutoff, meter, log.event_hints[lane]);
  if (log.steps != nullptr && log.event_hints[lane] == log.events.begin()) {
    used += SinceIn(*log.steps, cutoff, meter, log.step_hints[lane]);
  }
  return used;
}

Time EventLog::Freeing(Time cutoff, Meter meter, int64_t amount,
                       size_t lane) const {
  const auto search = [&](const auto& series, Position from) {
    return series.time(Reaching(series, from, meter, amount));
  };
  if (const Steps* merged = steps()) {
    Position from = as_long().step_hints[lane];
    const int64_t in_steps = SinceIn(*merged, cutoff, meter, from);
    if (amount <= in_steps) return search(*merged, from);
    amount -= in_steps;
  }
  const Position hint = is_long() ? as_long().event_hints[lane] : 0;
  return VisitEvents([&](const auto& events) {
    return search(events, FirstAfter(events, cutoff, hint));
  });
}

bool EventLog::Holds(Time time) const {
  if (empty()) return false;
  if (steps() != nullptr && !steps()->empty()) return time >= steps_from();
  return VisitEvents(
      [&](const auto& events) { return time >= events.time(events.begin()); });
}

void EventLog::Reduce(Time time, int64_t tokens, Position hint) {
  Steps* merged = steps();
  if (merged != nullptr && !merged->empty() &&
      time <= merged->time(merged->end() - 1)) {
    ReduceIn(*merged, time, tokens, hint);
  } else if (is_long()) {
    ReduceIn(as_long().events, time, tokens, hint);
  } else if (is_short()) {
    ReduceIn(as_short(), time, tokens, hint);
  } else {
    word_ -= std::min(static_cast<uint64_t>(tokens), word_ >> 1) << 1;
  }
}

std::optional<Event> EventLog::FirstTokensAfter(Time cutoff) const {
  if (steps() != nullptr) {
    if (const auto step = FirstTokensIn(*steps(), cutoff)) return step;
  }
  return VisitEvents(
      [&](const auto& events) { return FirstTokensIn(events, cutoff); });
}

void EventLog::ForEach(absl::FunctionRef<void(Event, bool)> visit) const {
  const auto each = [&](const auto& series, bool is_step) {
    ForEachEvent(series, [&](Event event) { visit(event, is_step); });
  };
  if (steps() != nullptr) each(*steps(), true);
  VisitEvents([&](const auto& events) { each(events, false); });
}

}  // namespace tokenbudget::internal

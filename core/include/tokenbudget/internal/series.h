#ifndef TOKENBUDGET_INTERNAL_SERIES_H_
#define TOKENBUDGET_INTERNAL_SERIES_H_

// A series is events in time order, at positions begin() to end(). It stores
// running totals, not amounts, so that any window's usage is one subtraction
// and any wait one search. For each position up to and including end() it gives
// tokens_before() and requests_before(). Totals run modulo 2^64; their
// differences are exact because a key never holds more than int64.
//
// This file has the algorithms that all kinds of series share, and the kind
// that is a single event.

#include <algorithm>
#include <cstdint>

#include "tokenbudget/time.h"
#include "tokenbudget/usage.h"

namespace tokenbudget::internal {

using Position = uint64_t;

// A long series can give the totals at a multiple of this without a visit to
// the events there.
inline constexpr Position kBlockEvents = 64;

struct SingleSeries {
  static Position begin() { return 0; }
  Position end() const { return size; }
  Time time(Position /*at*/) const { return when; }
  uint64_t tokens_before(Position at) const { return at * tokens; }
  static uint64_t requests_before(Position at) { return at; }

  Position size;  // 0 or 1.
  Time when;
  uint64_t tokens;
};

template <typename Series>
Position Count(const Series& series) {
  return series.end() - series.begin();
}

// The amount on one meter of the events in [from, to).
template <typename Series>
int64_t Between(const Series& series, Position from, Position to, Meter meter) {
  return static_cast<int64_t>(
      meter == Meter::kTokens
          ? series.tokens_before(to) - series.tokens_before(from)
          : series.requests_before(to) - series.requests_before(from));
}

template <typename Series>
Usage Between(const Series& series, Position from, Position to) {
  return {.tokens = Between(series, from, to, Meter::kTokens),
          .requests = Between(series, from, to, Meter::kRequests)};
}

template <typename Series, typename Visit>
void ForEachEvent(const Series& series, Visit visit) {
  const Position from = series.begin();
  uint64_t tokens = series.tokens_before(from);
  uint64_t requests = series.requests_before(from);
  for (Position at = from; at < series.end(); ++at) {
    const uint64_t tokens_after = series.tokens_before(at + 1);
    const uint64_t requests_after = series.requests_before(at + 1);
    visit(Event{series.time(at),
                {static_cast<int64_t>(tokens_after - tokens),
                 static_cast<int64_t>(requests_after - requests)}});
    tokens = tokens_after;
    requests = requests_after;
  }
}

// The first position in [low, high) at which `reached` holds, or `high`. It
// must hold at every later position too. Costs O(1) when the answer is near
// `low`, and O(log n) otherwise.
template <typename Reached>
Position Seek(Position low, Position high, Reached reached) {
  for (Position step = 1; step <= kBlockEvents && low + step <= high;
       step *= 2) {
    if (reached(low + step - 1)) {
      high = low + step - 1;
      break;
    }
    low += step;
  }
  while (low < high) {
    Position middle = low + (high - low) / 2;
    if (high - low > 2 * kBlockEvents) middle -= middle % kBlockEvents;
    if (reached(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// The first event after `cutoff`, or end(). `hint` may be anything; the search
// is quick when it is a little before the answer.
template <typename Series>
Position FirstAfter(const Series& series, Time cutoff, Position hint = 0) {
  Position low = series.begin();
  if (hint > low && hint <= series.end() && series.time(hint - 1) <= cutoff) {
    low = hint;
  }
  return Seek(low, series.end(),
              [&](Position at) { return series.time(at) > cutoff; });
}

// The event with which the events from `from` on add up to `amount`, which is
// positive; or end() if they never do.
template <typename Series>
Position Reaching(const Series& series, Position from, Meter meter,
                  int64_t amount) {
  return Seek(from + 1, series.end() + 1,
              [&](Position to) {
                return Between(series, from, to, meter) >= amount;
              }) -
         1;
}

}  // namespace tokenbudget::internal

#endif  // TOKENBUDGET_INTERNAL_SERIES_H_

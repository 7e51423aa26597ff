#ifndef TOKENBUDGET_INTERNAL_SHORT_SERIES_H_
#define TOKENBUDGET_INTERNAL_SHORT_SERIES_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "tokenbudget/internal/prefetch.h"
#include "tokenbudget/internal/series.h"
#include "tokenbudget/time.h"
#include "tokenbudget/usage.h"

namespace tokenbudget::internal {

static_assert(std::endian::native == std::endian::little,
              "a narrow number is read as the low bytes of a word");

// A series (see series.h) of up to kBlockEvents, which follow the object in the
// same allocation. Each is a cell of three numbers, all counted from position
// 0: its time, and the totals of tokens and of requests up to and including it.
// They get only the bytes that they need, which is typically 7 or 8 in all.
class ShortSeries {
 public:
  struct Deleter {
    void operator()(ShortSeries* series) const { ::operator delete(series); }
  };
  using Ptr = std::unique_ptr<ShortSeries, Deleter>;

  // The bytes of each number. Requests take none while every event is one.
  struct Layout {
    size_t cell_bytes() const { return size_t{time} + tokens + requests; }

    uint8_t time = 1;
    uint8_t tokens = 1;
    uint8_t requests = 0;
  };

  // It has room for `capacity` events, or a few more up to kBlockEvents.
  static Ptr Create(Layout layout, Position capacity);
  // A new series of the events of `series`, and then `next`.
  template <typename Series>
  static Ptr Copy(const Series& series, Event next, Position capacity) {
    Ptr copy = Create(LayoutFor(series, next), capacity);
    ForEachEvent(series, [&](Event event) { copy->TryPush(event); });
    copy->TryPush(next);
    return copy;
  }
  // The narrowest that holds those, and as much again.
  template <typename Series>
  static Layout LayoutFor(const Series& series, Event next);
  // For Create.
  ShortSeries(Layout layout, Position capacity)
      : layout_(layout),
        cell_bytes_(static_cast<uint8_t>(layout.cell_bytes())),
        capacity_(static_cast<uint8_t>(capacity)) {}

  Position begin() const { return begin_; }
  Position end() const { return end_; }
  Position capacity() const { return capacity_; }
  // What it takes from the allocator.
  size_t bytes() const { return Bytes(capacity_ * size_t{cell_bytes_}); }
  Layout layout() const { return layout_; }

  Time time(Position at) const {
    return Time(Duration(start_ + Load(cell(at), layout_.time)));
  }
  uint64_t tokens_before(Position at) const {
    return at == 0 ? 0 : Load(cell(at - 1) + layout_.time, layout_.tokens);
  }
  uint64_t requests_before(Position at) const {
    if (at == 0 || layout_.requests == 0) return at;
    return Load(cell(at) - layout_.requests, layout_.requests);
  }

  // It reads nothing, so it has to be told the size of a cell.
  void Prefetch(Position at, size_t cell_bytes) const {
    PrefetchLine(this);
    PrefetchLine(cell(0) + at * cell_bytes);
  }

  // Returns false, changing nothing, if it is full or its cells are too narrow.
  [[gnu::always_inline]] bool TryPush(Event event) {
    const Position at = end_;
    const Layout layout = layout_;
    const auto now = Nanos(event.time);
    if (at == 0) start_ = now;
    const uint64_t nanos = now - start_;
    const uint64_t tokens = tokens_before(at) + event.usage.tokens;
    const uint64_t requests = requests_before(at) + event.usage.requests;
    if (at == capacity_ || nanos > Mask(layout.time) ||
        tokens > Mask(layout.tokens) ||
        (layout.requests == 0 ? event.usage.requests != 1
                              : requests > Mask(layout.requests))) {
      return false;
    }
    ++end_;
    Write(at, nanos, tokens, requests);
    return true;
  }
  void Pop() { --end_; }
  // The first position from `at` on whose event is after `cutoff`, or end().
  Position Skip(Position at, Time cutoff) const {
    while (at < end_ && time(at) <= cutoff) ++at;
    return at;
  }
  void Expire(Time cutoff) {
    begin_ = static_cast<uint8_t>(Skip(begin_, cutoff));
  }
  void Reduce(Position at, uint64_t tokens);
  // Moves the events to position 0, unless that would free less than a word.
  void Slide();

 private:
  static constexpr size_t kWord = sizeof(uint64_t);

  // With the last store's spill, and malloc's header and rounding.
  static size_t Bytes(size_t cells) {
    return (sizeof(ShortSeries) + cells + (kWord - 1) + kWord + 15) / 16 * 16;
  }
  static uint64_t Nanos(Time time) { return time.time_since_epoch().count(); }
  static uint64_t Mask(size_t bytes) {
    return ~uint64_t{0} >> (64 - 8 * bytes);
  }
  static uint64_t Load(const char* from, size_t bytes) {
    uint64_t word = 0;
    std::memcpy(&word, from, kWord);
    return word & Mask(bytes);
  }
  static void Store(char* to, uint64_t word) { std::memcpy(to, &word, kWord); }

  // It spills into less than a word after the cell.
  void Write(Position at, uint64_t nanos, uint64_t tokens, uint64_t requests) {
    const Layout layout = layout_;
    char* out = cell(at);
    Store(out, nanos);
    Store(out + layout.time, tokens);
    if (layout.requests != 0)
      Store(out + layout.time + layout.tokens, requests);
  }
  char* cell(Position at) {
    return reinterpret_cast<char*>(this + 1) + at * cell_bytes_;
  }
  const char* cell(Position at) const {
    return reinterpret_cast<const char*>(this + 1) + at * cell_bytes_;
  }

  uint64_t start_ = 0;  // The time at position 0.
  const Layout layout_;
  const uint8_t cell_bytes_;
  const uint8_t capacity_;
  uint8_t begin_ = 0;
  uint8_t end_ = 0;
};

template <typename Series>
ShortSeries::Layout ShortSeries::LayoutFor(const Series& series, Event next) {
  // The totals of a block can wrap around, since it keeps expired events.
  static constexpr uint64_t kHuge = uint64_t{1} << 62;
  uint64_t tokens = next.usage.tokens;
  uint64_t requests = next.usage.requests;
  bool one_each = requests == 1;
  ForEachEvent(series, [&](Event event) {
    tokens = std::min(tokens + event.usage.tokens, kHuge);
    requests = std::min(requests + event.usage.requests, kHuge);
    one_each &= event.usage.requests == 1;
  });
  const auto width = [](uint64_t number) {
    return static_cast<uint8_t>(std::bit_width(std::min(number, kHuge)) / 8 +
                                1);
  };
  const Time first =
      Count(series) > 0 ? series.time(series.begin()) : next.time;
  // A few events say little of the next, so they get room for the usual.
  const Layout least = Count(series) < 8 ? Layout{5, 3} : Layout{};
  return {.time = std::max(least.time, width(Nanos(next.time) - Nanos(first))),
          .tokens = std::max(least.tokens, width(tokens)),
          .requests = one_each ? uint8_t{0} : width(requests)};
}

}  // namespace tokenbudget::internal

#endif  // TOKENBUDGET_INTERNAL_SHORT_SERIES_H_

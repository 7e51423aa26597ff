#include "tokenbudget/internal/short_series.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

namespace tokenbudget::internal {

ShortSeries::Ptr ShortSeries::Create(Layout layout, Position capacity) {
  const size_t cell_bytes = layout.cell_bytes();
  const size_t bytes = Bytes(capacity * cell_bytes) - kWord;
  const size_t room = bytes - sizeof(ShortSeries) - (kWord - 1);
  return Ptr(std::construct_at(static_cast<ShortSeries*>(::operator new(bytes)),
                               layout,
                               std::min(room / cell_bytes, kBlockEvents)));
}

void ShortSeries::Slide() {
  const Position from = begin_;
  const Position end = end_;
  if (from * cell_bytes_ < kWord) return;
  const uint64_t nanos = from < end ? Load(cell(from), layout_.time) : 0;
  const uint64_t tokens = tokens_before(from);
  const uint64_t requests = requests_before(from);
  for (Position at = from; at < end; ++at) {
    Write(at - from, Load(cell(at), layout_.time) - nanos,
          tokens_before(at + 1) - tokens, requests_before(at + 1) - requests);
  }
  start_ += nanos;
  end_ -= begin_;
  begin_ = 0;
}

// No total is less than `tokens`, so nothing is borrowed from the next number.
void ShortSeries::Reduce(Position at, uint64_t tokens) {
  for (; at < end_; ++at) {
    char* total = cell(at) + layout_.time;
    Store(total, Load(total, kWord) - tokens);
  }
}

}  // namespace tokenbudget::internal

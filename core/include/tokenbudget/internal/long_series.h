#ifndef TOKENBUDGET_INTERNAL_LONG_SERIES_H_
#define TOKENBUDGET_INTERNAL_LONG_SERIES_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "tokenbudget/internal/series.h"
#include "tokenbudget/internal/short_series.h"
#include "tokenbudget/time.h"
#include "tokenbudget/usage.h"

namespace tokenbudget::internal {

// A sliding range of an endless array.
template <typename T>
class Ring {
 public:
  T& operator[](uint64_t index) { return items_[index & mask_]; }
  const T& operator[](uint64_t index) const { return items_[index & mask_]; }
  size_t bytes() const { return (mask_ + 1) * sizeof(T); }

  // Makes room for item `end`, keeping [begin, end).
  void Extend(uint64_t begin, uint64_t end) {
    const uint64_t needed = std::bit_ceil(end - begin + 1);
    if (needed <= mask_ + 1 && needed * 4 > mask_) return;
    std::vector<T> resized(needed);
    for (uint64_t i = begin; i < end; ++i) {
      resized[i & (needed - 1)] = std::move((*this)[i]);
    }
    items_ = std::move(resized);
    mask_ = needed - 1;
  }

 private:
  std::vector<T> items_ = std::vector<T>(1);
  uint64_t mask_ = 0;
};

// A series (see series.h) of any length, in blocks of kBlockEvents. A token
// total is the sum of three parts: the group's, the block's within the group
// and the event's within the block. Reading one is O(1), and shrinking an event
// touches at most a block, a group and one word for each 4,096 later events.
class LongSeries {
 public:
  Position begin() const { return begin_; }
  Position end() const { return end_; }
  bool empty() const { return begin_ == end_; }
  size_t bytes() const { return bytes_ + blocks_.bytes() + groups_.bytes(); }

  Time time(Position at) const { return block(at).time(at % kBlockEvents); }
  uint64_t tokens_before(Position at) const {
    if (at == end_) return tokens_;
    if (at + 1 == end_) return tokens_ - newest_.tokens;
    if (at % kBlockEvents == 0) return block_tokens(at);
    return block_tokens(at) + block(at).tokens_before(at % kBlockEvents);
  }
  uint64_t requests_before(Position at) const {
    if (at == end_) return requests_;
    if (at + 1 == end_) return requests_ - newest_.requests;
    const uint64_t before = blocks_[at / kBlockEvents].requests_before;
    if (at % kBlockEvents == 0) return before;
    return before + block(at).requests_before(at % kBlockEvents);
  }
  // These two visit no block. An empty series has Time::min().
  Time oldest() const { return oldest_; }
  int64_t tokens() const { return static_cast<int64_t>(tokens_ - dropped_); }

  void PrefetchEnds() const {
    if (empty()) return;
    head_->Prefetch(begin_ % kBlockEvents + 1, cell_bytes_);
    tail_->Prefetch(end_ % kBlockEvents, cell_bytes_);
  }

  [[gnu::always_inline]] void Push(Event event) {
    if (empty() || !tail_->TryPush(event)) return PushSlowly(event);
    Add(event.usage);
  }

  // Adds to the newest event, which takes the new time.
  void MergeIntoNewest(Event event);

  // The usual expiry: drops the events up to `cutoff` if that leaves some in
  // the same block and no block to free, and returns whether it did.
  bool TryExpire(Time cutoff) {
    if (has_blocks_to_free()) return false;
    if (oldest_ > cutoff) return true;
    if (empty()) return false;
    const Position at = head_->Skip(begin_ % kBlockEvents + 1, cutoff);
    if (at == head_->end()) return false;
    begin_ += at - begin_ % kBlockEvents;
    oldest_ = head_->time(at);
    dropped_ = head_tokens_ + head_->tokens_before(at);
    return true;
  }

  // Frees a bounded number of blocks, so that a mass expiry is no pause. Later
  // calls free the rest.
  void DropBefore(Position at);
  bool has_blocks_to_free() const {
    return first_block_ < begin_ / kBlockEvents;
  }

  void Reduce(Position at, uint64_t tokens);

 private:
  static constexpr uint64_t kGroupBlocks = 64;

  struct Block {
    ShortSeries::Ptr events;
    uint64_t tokens_before = 0;
    uint64_t requests_before = 0;
  };

  ShortSeries& block(Position at) const {
    return *blocks_[at / kBlockEvents].events;
  }
  uint64_t block_tokens(Position at) const {
    return groups_[at / kBlockEvents / kGroupBlocks] +
           blocks_[at / kBlockEvents].tokens_before;
  }
  void Add(Usage usage) {
    ++end_;
    tokens_ += static_cast<uint64_t>(usage.tokens);
    requests_ += static_cast<uint64_t>(usage.requests);
    newest_ = usage;
  }

  void PushSlowly(Event event);
  void OpenBlock(Event first);
  void PushIntoTail(Event event);
  void CacheHead();

  Position begin_ = 0;
  Position end_ = 0;
  uint64_t first_block_ = 0;  // The first that is still allocated.
  uint64_t tokens_ = 0;
  uint64_t requests_ = 0;
  size_t bytes_ = 0;  // Of the blocks.
  // Copies of what the rings lead to at the two ends, which spares most calls
  // the cache misses of going through them.
  Time oldest_ = Time::min();
  uint64_t dropped_ = 0;  // The tokens before begin_.
  ShortSeries* head_ = nullptr;
  uint64_t head_tokens_ = 0;
  ShortSeries* tail_ = nullptr;
  size_t cell_bytes_ = 0;  // Of the tail, and probably of the head.
  Usage newest_;
  Ring<Block> blocks_;
  Ring<uint64_t> groups_;
};

}  // namespace tokenbudget::internal

#endif  // TOKENBUDGET_INTERNAL_LONG_SERIES_H_

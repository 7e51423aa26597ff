#include "tokenbudget/internal/long_series.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace tokenbudget::internal {
namespace {

constexpr uint64_t kBlocksFreedAtOnce = 16;

}  // namespace

void LongSeries::PushSlowly(Event event) {
  if (end_ % kBlockEvents == 0) OpenBlock(event);
  PushIntoTail(event);
}

void LongSeries::OpenBlock(Event first) {
  const uint64_t number = end_ / kBlockEvents;
  const uint64_t group = number / kGroupBlocks;
  if (number % kGroupBlocks == 0) {
    groups_.Extend(first_block_ / kGroupBlocks, group);
    groups_[group] = tokens_;
  }
  blocks_.Extend(first_block_, number);
  // A block is likely to need what the last one did. To find out whether that
  // could have been narrower takes a pass over it.
  ShortSeries::Layout layout;
  if (!empty()) {
    layout = number % 8 == 1 ? ShortSeries::LayoutFor(*tail_, first)
                             : tail_->layout();
  }
  blocks_[number] = {ShortSeries::Create(layout, kBlockEvents),
                     tokens_ - groups_[group], requests_};
  tail_ = blocks_[number].events.get();
  bytes_ += tail_->bytes();
}

void LongSeries::PushIntoTail(Event event) {
  if (!tail_->TryPush(event)) {
    ShortSeries::Ptr wider = ShortSeries::Copy(*tail_, event, kBlockEvents);
    bytes_ += wider->bytes() - tail_->bytes();
    tail_ = wider.get();
    blocks_[end_ / kBlockEvents].events = std::move(wider);
  }
  cell_bytes_ = tail_->layout().cell_bytes();
  Add(event.usage);
  if (begin_ / kBlockEvents == (end_ - 1) / kBlockEvents) CacheHead();
}

void LongSeries::MergeIntoNewest(Event event) {
  event.usage += newest_;
  tokens_ -= static_cast<uint64_t>(newest_.tokens);
  requests_ -= static_cast<uint64_t>(newest_.requests);
  --end_;
  tail_->Pop();
  PushIntoTail(event);
}

void LongSeries::DropBefore(Position at) {
  begin_ = at;
  const uint64_t until =
      std::min(at / kBlockEvents, first_block_ + kBlocksFreedAtOnce);
  for (; first_block_ < until; ++first_block_) {
    bytes_ -= std::exchange(blocks_[first_block_].events, nullptr)->bytes();
  }
  CacheHead();
}

void LongSeries::Reduce(Position at, uint64_t tokens) {
  const uint64_t number = at / kBlockEvents;
  const uint64_t group = number / kGroupBlocks;
  block(at).Reduce(at % kBlockEvents, tokens);
  const uint64_t blocks = (end_ + kBlockEvents - 1) / kBlockEvents;
  const uint64_t group_end = std::min(blocks, (group + 1) * kGroupBlocks);
  for (uint64_t i = number + 1; i < group_end; ++i) {
    blocks_[i].tokens_before -= tokens;
  }
  for (uint64_t i = group + 1; i * kGroupBlocks < blocks; ++i) {
    groups_[i] -= tokens;
  }
  tokens_ -= tokens;
  if (at + 1 == end_) newest_.tokens -= static_cast<int64_t>(tokens);
  CacheHead();
}

void LongSeries::CacheHead() {
  dropped_ = tokens_before(begin_);
  oldest_ = empty() ? Time::min() : time(begin_);
  if (empty()) return;
  head_ = &block(begin_);
  head_tokens_ = block_tokens(begin_);
}

}  // namespace tokenbudget::internal

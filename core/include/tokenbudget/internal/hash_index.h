#ifndef TOKENBUDGET_INTERNAL_HASH_INDEX_H_
#define TOKENBUDGET_INTERNAL_HASH_INDEX_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tokenbudget/internal/prefetch.h"
#include "tokenbudget/internal/slab.h"

namespace tokenbudget::internal {

// Finds slots by hash without ever rehashing as a whole. The top bits of a hash
// pick a fixed-size segment, which splits alone when full (extendible hashing).
// An erase closes its gap, so churn leaves no tombstones to clean up.
// Not thread-safe.
class HashIndex {
 public:
  HashIndex();

  // The slot with this hash for which `matches(slot)` holds, or kNoSlot.
  template <typename Matches>
  SlotId Find(uint32_t hash, Matches matches) const {
    const Cell* cells = SegmentOf(hash).cells.data();
    for (uint32_t i = hash;; ++i) {
      const Cell& cell = cells[i % kCells];
      if (cell.slot == kNoSlot || (cell.hash == hash && matches(cell.slot))) {
        return cell.slot;
      }
    }
  }

  void Prefetch(uint32_t hash) const {
    const Segment& segment = SegmentOf(hash);
    PrefetchLine(&segment.cells[hash % kCells]);
    PrefetchLine(&segment.size);
  }

  void Insert(uint32_t hash, SlotId slot);
  // The pair must be present.
  void Erase(uint32_t hash, SlotId slot);

  size_t bytes() const { return segments_.size() * kCells * sizeof(Cell); }

 private:
  static constexpr uint32_t kCells = 2048;

  struct Cell {
    uint32_t hash = 0;
    SlotId slot = kNoSlot;
  };
  struct Segment {
    void Place(Cell cell);

    std::array<Cell, kCells> cells;
    uint32_t size = 0;
    uint32_t depth = 0;  // How many top bits its hashes share.
  };

  static size_t TopBits(uint32_t hash, uint32_t bits) {
    return uint64_t{hash} >> (32 - bits);
  }
  Segment& SegmentOf(uint32_t hash) const {
    return *directory_[TopBits(hash, depth_)];
  }
  void Split(uint32_t hash);

  std::vector<std::unique_ptr<Segment>> segments_;
  std::vector<Segment*> directory_;
  uint32_t depth_ = 0;
};

}  // namespace tokenbudget::internal

#endif  // TOKENBUDGET_INTERNAL_HASH_INDEX_H_

#ifndef SERVER_PARTITION_PLACEMENT_H_
#define SERVER_PARTITION_PLACEMENT_H_

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tokenbudget {

using PartitionId = uint32_t;
inline constexpr PartitionId kNoPartition =
    std::numeric_limits<PartitionId>::max();
inline constexpr uint32_t kMaxPartitions = 64;
inline constexpr uint32_t kSlots = 16384;

// The slot that Redis Cluster gives the key: the CRC-16/XMODEM of its tag, or
// of all of it if it has none. The tag is the text between the first `{` and
// the next `}`, unless that is empty.
uint32_t SlotOf(std::string_view key);

// Which partition holds a key. Stored data depends on it, so it never changes
// for a cluster. Thread-safe.
class Placement {
 public:
  // Keys that begin with one of `pinned` are on partition 0, whatever their
  // slot. That is how the untagged keys of an Envoy domain stay together.
  explicit Placement(uint32_t partitions, std::vector<std::string> pinned = {})
      : partitions_(partitions), pinned_(std::move(pinned)) {}

  uint32_t partitions() const { return partitions_; }
  bool IsPinned(std::string_view key) const;
  PartitionId Of(std::string_view key) const {
    if (partitions_ == 1 || IsPinned(key)) return 0;
    return SlotOf(key) * partitions_ / kSlots;
  }

 private:
  uint32_t partitions_;
  std::vector<std::string> pinned_;
};

}  // namespace tokenbudget

#endif  // SERVER_PARTITION_PLACEMENT_H_

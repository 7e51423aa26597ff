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
  // Keys that have no tag and begin with one of `pinned` are on partition 0,
  // whatever their slot. That is how an Envoy domain stays together.
  explicit Placement(uint32_t partitions, std::vector<std::string> pinned = {},
                     uint64_t first_serial = 0)
      : partitions_(partitions),
        pinned_(std::move(pinned)),
        first_serial_(first_serial) {}

  uint32_t partitions() const { return partitions_; }
  bool HasPinnedPrefix(std::string_view key) const;
  PartitionId Of(std::string_view key) const;
  // Whether a reservation was made before an import, so that its handle names
  // no partition.
  bool IsImported(uint64_t serial) const { return serial < first_serial_; }

 private:
  uint32_t partitions_;
  std::vector<std::string> pinned_;
  uint64_t first_serial_;
};

}  // namespace tokenbudget

#endif  // SERVER_PARTITION_PLACEMENT_H_

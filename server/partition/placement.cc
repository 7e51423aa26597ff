#include "server/partition/placement.h"

#include <algorithm>
#include <boost/crc.hpp>

namespace tokenbudget {
namespace {

std::string_view TagOf(std::string_view key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  if (close == std::string_view::npos) return {};
  return key.substr(open + 1, close - open - 1);
}

}  // namespace

uint32_t SlotOf(std::string_view key) {
  if (const std::string_view tag = TagOf(key); !tag.empty()) key = tag;
  return boost::crc<16, 0x1021, 0, 0, false, false>(key.data(), key.size()) %
         kSlots;
}

bool Placement::HasPinnedPrefix(std::string_view key) const {
  return std::ranges::any_of(pinned_, [&](const std::string& prefix) {
    return key.starts_with(prefix);
  });
}

PartitionId Placement::Of(std::string_view key) const {
  if (partitions_ == 1 || (HasPinnedPrefix(key) && TagOf(key).empty()))
    return 0;
  return SlotOf(key) * partitions_ / kSlots;
}

}  // namespace tokenbudget

#include "server/partition/placement.h"

#include <algorithm>
#include <boost/crc.hpp>

namespace tokenbudget {

uint32_t SlotOf(std::string_view key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) {
    key = key.substr(open + 1, close - open - 1);
  }
  return boost::crc<16, 0x1021, 0, 0, false, false>(key.data(), key.size()) %
         kSlots;
}

bool Placement::IsPinned(std::string_view key) const {
  return std::ranges::any_of(pinned_, [&](const std::string& prefix) {
    return key.starts_with(prefix);
  });
}

}  // namespace tokenbudget

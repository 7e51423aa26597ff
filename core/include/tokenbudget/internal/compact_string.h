#ifndef TOKENBUDGET_INTERNAL_COMPACT_STRING_H_
#define TOKENBUDGET_INTERNAL_COMPACT_STRING_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace tokenbudget::internal {

// Text that never changes or moves, in an object of kBytes that holds all but
// one of them itself. A std::string takes 32 bytes to hold 15.
template <size_t kBytes>
class CompactString {
 public:
  static constexpr size_t kMostInline = kBytes - 1;

  explicit CompactString(std::string_view text) {
    char* to = bytes_.data();
    if (text.size() > kMostInline) {
      to = std::allocator<char>().allocate(text.size());
      const uint64_t size = text.size();
      std::memcpy(bytes_.data(), static_cast<void*>(&to), sizeof(to));
      std::memcpy(bytes_.data() + sizeof(to), &size, sizeof(size));
    }
    text.copy(to, text.size());
    bytes_.back() = static_cast<char>(std::min(text.size(), kBytes));
  }
  CompactString(const CompactString&) = delete;
  CompactString& operator=(const CompactString&) = delete;
  ~CompactString() {
    if (tag() <= kMostInline) return;
    const std::string_view text = *this;
    std::allocator<char>().deallocate(const_cast<char*>(text.data()),
                                      text.size());
  }

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator std::string_view() const {
    if (tag() <= kMostInline) return {bytes_.data(), tag()};
    const char* data = nullptr;
    uint64_t size = 0;
    std::memcpy(static_cast<void*>(&data), bytes_.data(), sizeof(data));
    std::memcpy(&size, bytes_.data() + sizeof(data), sizeof(size));
    return {data, size << 8 >> 8};  // The tag may share its top byte.
  }

  bool operator==(std::string_view other) const {
    const std::string_view text = *this;
    // Comparisons of a fixed length are inlined, and the call would be a
    // quarter of a spend.
    if (const size_t size = other.size();
        size == text.size() && size >= 8 && size <= 16) {
      return std::memcmp(text.data(), other.data(), 8) == 0 &&
             std::memcmp(&text[size - 8], &other[size - 8], 8) == 0;
    }
    return text == other;
  }

  // What it takes from the allocator, with malloc's header and rounding.
  size_t heap_bytes() const {
    if (tag() <= kMostInline) return 0;
    return (std::string_view(*this).size() + 8 + 15) / 16 * 16;
  }

 private:
  static_assert(kBytes >= 16 && kBytes < 128);

  // The size of text that is inline, or else kBytes.
  size_t tag() const { return static_cast<uint8_t>(bytes_.back()); }

  // The text, or else a pointer to it and its size; and last the tag.
  std::array<char, kBytes> bytes_;
};

}  // namespace tokenbudget::internal

#endif  // TOKENBUDGET_INTERNAL_COMPACT_STRING_H_

#ifndef SERVER_JOURNAL_RECORDS_BYTES_H_
#define SERVER_JOURNAL_RECORDS_BYTES_H_

// The numbers and strings that records are made of.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>

namespace tokenbudget::journal {

static_assert(std::endian::native == std::endian::little,
              "fixed-width numbers are stored as they are in memory");

inline constexpr size_t kMaxVarintBytes = 10;

// A growing buffer that keeps its memory when it is cleared, unless a burst
// made it large.
class ByteWriter {
 public:
  // Seven bits a byte, lowest first. A negative number takes ten bytes.
  [[gnu::always_inline]] void Varint(uint64_t number) {
    char* const begin = Room(kMaxVarintBytes);
    char* out = begin;
    for (; number >= 0x80; number >>= 7) {
      *out++ = static_cast<char>(number | 0x80);
    }
    *out++ = static_cast<char>(number);
    size_ += out - begin;
  }
  void Fixed(uint64_t number) {
    Raw({reinterpret_cast<const char*>(&number), sizeof(number)});
  }
  void Text(std::string_view text) {
    Varint(text.size());
    Raw(text);
  }
  void Raw(std::string_view bytes) {
    bytes.copy(Room(bytes.size()), bytes.size());
    size_ += bytes.size();
  }

  std::string_view bytes() const { return {buffer_.data(), size_}; }
  void Clear() {
    size_ = 0;
    if (buffer_.size() > kMaxKeptBytes) std::string().swap(buffer_);
  }

 private:
  static constexpr size_t kMaxKeptBytes = 2 << 20;

  char* Room(size_t count) {
    if (buffer_.size() - size_ < count) [[unlikely]]
      Grow(count);
    return buffer_.data() + size_;
  }
  [[gnu::noinline]] void Grow(size_t count) {
    buffer_.resize(2 * size_ + count);
  }

  std::string buffer_;
  size_t size_ = 0;
};

// Reads what a ByteWriter wrote. Any input is safe: from the first value that
// is cut short or out of range, ok() is false and every value is zero or empty.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <typename Unsigned = uint64_t>
  Unsigned Varint() {
    uint64_t number = 0;
    const size_t most = std::min(rest_.size(), kMaxVarintBytes);
    for (size_t i = 0; i < most; ++i) {
      const auto byte = static_cast<uint8_t>(rest_[i]);
      number |= uint64_t{byte & 0x7fU} << (7 * i);
      if (byte >= 0x80) continue;
      if (number > std::numeric_limits<Unsigned>::max()) break;
      rest_.remove_prefix(i + 1);
      return static_cast<Unsigned>(number);
    }
    Fail();
    return 0;
  }
  int64_t Signed() { return static_cast<int64_t>(Varint()); }
  uint64_t Fixed() {
    uint64_t number = 0;
    const std::string_view bytes = Raw(sizeof(number));
    if (ok_) std::memcpy(&number, bytes.data(), sizeof(number));
    return number;
  }
  std::string_view Text() { return Raw(Varint()); }

  bool ok() const { return ok_; }
  bool done() const { return rest_.empty(); }
  void Fail() {
    ok_ = false;
    rest_ = {};
  }

 private:
  std::string_view Raw(size_t count) {
    if (count > rest_.size()) Fail();
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace tokenbudget::journal

#endif  // SERVER_JOURNAL_RECORDS_BYTES_H_

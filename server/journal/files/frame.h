#ifndef SERVER_JOURNAL_FILES_FRAME_H_
#define SERVER_JOURNAL_FILES_FRAME_H_

// A journal file is a FileHeader and then frames, each a FrameHeader and one
// batch. The structs are stored as they are in memory.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/journal/files/file.h"
#include "server/journal/records/record.h"

namespace tokenbudget::journal {

uint64_t Checksum(std::string_view bytes);

// Every format version starts with this, so that a newer file can be told from
// a damaged one.
struct FileHeader {
  static FileHeader New();
  uint64_t ExpectedCheck() const;

  std::array<char, 12> magic = {'T', 'o', 'k', 'e', 'n', 'B',
                                'u', 'd', 'g', 'e', 't', '\n'};
  uint32_t version = kFormatVersion;
  // Random, and part of each frame's check. Neither a key that imitates a frame
  // nor a leftover block of another file can pass for one.
  uint64_t salt = 0;
  uint64_t check = 0;
};
static_assert(sizeof(FileHeader) == 32);

inline constexpr std::array<char, 4> kFrameMagic = {'\xf7', 'T', 'B', 'f'};

struct FrameHeader {
  uint64_t ExpectedCheck(uint64_t salt) const;

  std::array<char, 4> magic = kFrameMagic;
  uint32_t batch_bytes = 0;
  // Counts up from 1: through all segments of the log, or within a snapshot.
  uint64_t sequence = 0;
  // The log was durable up to this frame before this one was written. In a
  // snapshot, the last frame of the log that it replaces.
  uint64_t synced = 0;
  uint64_t batch_check = 0;
  uint64_t check = 0;
};
static_assert(sizeof(FrameHeader) == 40);

template <typename Header>
std::string_view BytesOf(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof(header)};
}

// Adds frames to a file that has its header. One thread at a time.
class FrameWriter {
 public:
  // The file must be `end` bytes long.
  FrameWriter(File file, uint64_t salt, uint64_t end)
      : file_(std::move(file)), salt_(salt), end_(end), size_(end) {}

  absl::Status Write(uint64_t sequence, uint64_t synced,
                     std::string_view batch);
  // If the frames have reached the end of the file, adds zeros for the next
  // ones to overwrite. A sync is cheapest when it has no new size or extent to
  // record, and blocks from fallocate would still need the latter. It adds
  // none after a large frame.
  absl::Status Pad();

  File& file() { return file_; }
  uint64_t end() const { return end_; }
  uint64_t size() const { return size_; }

 private:
  File file_;
  uint64_t salt_;
  uint64_t end_;        // Of the frames.
  uint64_t size_;       // With the zeros after them.
  std::string buffer_;  // The last write.
};

}  // namespace tokenbudget::journal

#endif  // SERVER_JOURNAL_FILES_FRAME_H_

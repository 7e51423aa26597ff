#include "server/journal/files/frame.h"

#include <xxhash.h>

#include <algorithm>
#include <cstddef>
#include <limits>
#include <random>

namespace tokenbudget::journal {
namespace {

constexpr uint64_t kPageBytes = 4096;
// Bounds the delay of the one commit that has to sync the zeros.
constexpr uint64_t kMaxPadBytes = 256 << 10;
// Zeros for a frame of this size cost more than its sync would save by them.
constexpr size_t kLargeFrameBytes = 32 << 10;
// Copying records next to their header saves a write, but costs their memory.
constexpr size_t kMaxCopyBytes = 256 << 10;

}  // namespace

uint64_t Checksum(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

FileHeader FileHeader::New() {
  std::random_device random;
  FileHeader header;
  header.salt = std::uniform_int_distribution<uint64_t>()(random);
  header.check = header.ExpectedCheck();
  return header;
}

uint64_t FileHeader::ExpectedCheck() const {
  return Checksum(BytesOf(*this).substr(0, offsetof(FileHeader, check)));
}

uint64_t FrameHeader::ExpectedCheck(uint64_t salt) const {
  return salt ^
         Checksum(BytesOf(*this).substr(0, offsetof(FrameHeader, check)));
}

absl::Status FrameWriter::Write(uint64_t sequence, uint64_t synced,
                                std::string_view batch) {
  if (batch.size() > std::numeric_limits<uint32_t>::max()) {
    return absl::OutOfRangeError("one commit holds over 4 GiB of effects");
  }
  FrameHeader header = {.batch_bytes = static_cast<uint32_t>(batch.size()),
                        .sequence = sequence,
                        .synced = synced,
                        .batch_check = Checksum(batch)};
  header.check = header.ExpectedCheck(salt_);
  const std::string_view head = batch.substr(0, kMaxCopyBytes);
  buffer_.assign(BytesOf(header)).append(head);
  absl::Status status = file_.Write(end_, buffer_);
  if (status.ok()) {
    status = file_.Write(end_ + buffer_.size(), batch.substr(head.size()));
  }
  if (!status.ok()) return status;
  end_ += sizeof(header) + batch.size();
  size_ = std::max(size_, end_);
  return absl::OkStatus();
}

absl::Status FrameWriter::Pad() {
  if (end_ < size_ || buffer_.size() >= kLargeFrameBytes)
    return absl::OkStatus();
  const uint64_t ahead = std::clamp(end_, kPageBytes, kMaxPadBytes);
  const uint64_t size = (end_ + ahead) / kPageBytes * kPageBytes;
  buffer_.assign(size - end_, '\0');
  if (absl::Status s = file_.Write(end_, buffer_); !s.ok()) return s;
  size_ = size;
  return absl::OkStatus();
}

}  // namespace tokenbudget::journal

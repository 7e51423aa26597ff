#include "server/journal/files/recovery.h"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/journal/files/frame_reader.h"

namespace tokenbudget::journal {
namespace {

constexpr uint64_t kRewriteBytes = 1 << 20;

absl::Status Refusal(const std::string& path, absl::string_view fault) {
  return absl::DataLossError(absl::StrCat(
      path, " ", fault,
      ". Restore the folder from a backup, or run budgetd --repair, which "
      "keeps a copy and salvages the rest"));
}

absl::Status Damage(const std::string& path, uint64_t offset,
                    absl::string_view cause) {
  return Refusal(path,
                 absl::StrCat("is damaged at byte ", offset, ": ", cause));
}

class HistoryReader {
 public:
  HistoryReader(const Folder& folder, Replay& replay)
      : folder_(folder), replay_(replay) {}

  absl::Status ReadSnapshot(uint64_t number) {
    absl::StatusOr<FrameReader> reader = Open(folder_.SnapshotPath(number));
    if (!reader.ok()) return reader.status();
    reading_.snapshot_bytes = reader->size();
    uint64_t end = sizeof(FileHeader);
    for (uint64_t sequence = 1;; ++sequence) {
      const std::optional<Frame> frame = reader->Next();
      if (!reader->status().ok()) return reader->status();
      if (!frame || !Follows(*frame, end, sequence)) {
        return Damage(path_, end, "a frame is missing or fails its checksum");
      }
      if (frame->batch->empty()) {
        reading_.sequence = frame->header.synced;
        return absl::OkStatus();
      }
      if (absl::Status s = Apply(*frame); !s.ok()) return s;
      end = frame->end();
    }
  }

  absl::Status ReadSegment(uint64_t number) {
    absl::StatusOr<FrameReader> reader = Open(folder_.SegmentPath(number));
    if (!reader.ok()) return reader.status();
    Reading::Segment segment = {.number = number, .salt = reader->salt()};
    // The last frames' ends, from the first that is not known to be synced.
    std::deque<uint64_t> unconfirmed;
    while (const std::optional<Frame> frame = reader->Next()) {
      if (!reader->status().ok()) break;
      if (torn_ || !Follows(*frame, segment.end, reading_.sequence + 1)) {
        if (absl::Status s = Drop(*frame, segment.end); !s.ok()) return s;
        continue;
      }
      if (absl::Status s = Apply(*frame); !s.ok()) return s;
      while (!unconfirmed.empty() &&
             reading_.sequence - unconfirmed.size() < frame->header.synced) {
        segment.unconfirmed = unconfirmed.front();
        unconfirmed.pop_front();
      }
      ++reading_.sequence;
      segment.end = frame->end();
      unconfirmed.push_back(segment.end);
    }
    segment.dropped_bytes = reader->BytesAfter(segment.end);
    reading_.segments.push_back(segment);
    return reader->status();
  }

  absl::StatusOr<Reading> Finish() {
    if (absl::Status s = replay_.Finish(); !s.ok()) {
      return Refusal(path_, absl::StrCat("is damaged: ", s.message()));
    }
    return std::move(reading_);
  }

 private:
  static bool Follows(const Frame& frame, uint64_t end, uint64_t sequence) {
    return frame.batch && frame.offset == end &&
           frame.header.sequence == sequence;
  }

  absl::StatusOr<FrameReader> Open(std::string path) {
    path_ = std::move(path);
    absl::StatusOr<FrameReader> reader = FrameReader::Open(path_);
    if (reader.ok() && !reader->header_is_sound()) {
      return Damage(path_, 0, "its header is cut short or fails its checksum");
    }
    return reader;
  }

  absl::Status Apply(const Frame& frame) {
    absl::Status status = replay_.Apply(*frame.batch);
    if (status.ok() || absl::IsCancelled(status)) return status;
    return Damage(path_, frame.offset, status.message());
  }

  // Takes a frame that lies past a break in the log as part of a torn tail,
  // unless it shows that the break is none.
  absl::Status Drop(const Frame& frame, uint64_t end) {
    if (frame.header.sequence <= reading_.sequence) {
      return Damage(path_, frame.offset, "a frame is out of order");
    }
    if (!torn_) {
      torn_ = {path_, end};
      // If a segment starts well, what is missing ended the one before.
      if (frame.batch && frame.offset == sizeof(FileHeader) &&
          !reading_.segments.empty()) {
        const Reading::Segment& before = reading_.segments.back();
        torn_ = {folder_.SegmentPath(before.number), before.end};
      }
    }
    if (frame.header.synced <= reading_.sequence) return absl::OkStatus();
    return Damage(torn_->first, torn_->second,
                  "a frame that had been synced is missing or fails its "
                  "checksum");
  }

  const Folder& folder_;
  Replay& replay_;
  std::string path_;  // Of the file being read.
  Reading reading_;
  std::optional<std::pair<std::string, uint64_t>> torn_;  // Where it broke.
};

absl::Status CheckComplete(const Folder& folder, const History& history) {
  if (history.snapshot == 0 && !history.segments.empty() &&
      history.segments.front() != 1) {
    return Refusal(folder.SnapshotPath(history.segments.front()), "is missing");
  }
  uint64_t next = std::max<uint64_t>(history.snapshot, 1);
  for (const uint64_t number : history.segments) {
    if (number != next) break;
    ++next;
  }
  const bool complete = history.segments.empty()
                            ? history.snapshot == 0
                            : next > history.segments.back();
  return complete ? absl::OkStatus()
                  : Refusal(folder.SegmentPath(next), "is missing");
}

// After a failed sync, Linux may go on serving pages that it no longer means to
// write. Writing them again makes the next sync cover them.
absl::Status Rewrite(const File& file, uint64_t begin, uint64_t end) {
  std::string bytes;
  for (; begin < end; begin += bytes.size()) {
    bytes.resize(std::min(end - begin, kRewriteBytes));
    absl::Status status = file.Read(begin, bytes.size(), bytes.data());
    if (status.ok()) status = file.Write(begin, bytes);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Reading> ReadHistory(const Folder& folder,
                                    const History& history, Replay& replay) {
  HistoryReader reader(folder, replay);
  if (history.snapshot != 0) {
    if (absl::Status s = reader.ReadSnapshot(history.snapshot); !s.ok()) {
      return s;
    }
  }
  if (absl::Status s = CheckComplete(folder, history); !s.ok()) return s;
  for (const uint64_t number : history.segments) {
    if (absl::Status s = reader.ReadSegment(number); !s.ok()) return s;
  }
  return reader.Finish();
}

absl::StatusOr<FrameWriter> ReopenLog(const Folder& folder,
                                      const Reading& reading) {
  absl::StatusOr<File> file;
  for (const Reading::Segment& segment : reading.segments) {
    file = File::Open(folder.SegmentPath(segment.number), O_RDWR);
    if (!file.ok()) return file.status();
    absl::Status status = file->Truncate(segment.end);
    if (status.ok()) status = Rewrite(*file, segment.unconfirmed, segment.end);
    if (status.ok()) status = file->SyncData();
    if (!status.ok()) return status;
  }
  const Reading::Segment& last = reading.segments.back();
  return FrameWriter(*std::move(file), last.salt, last.end);
}

}  // namespace tokenbudget::journal

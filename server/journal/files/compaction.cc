#include "server/journal/files/compaction.h"

#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/ledger/state.h"
#include "server/journal/files/recovery.h"

namespace tokenbudget::journal {
namespace {

// Also about what repair loses to one damaged byte.
constexpr size_t kBatchBytes = 16 << 10;
// A commit's sync can queue behind this much of a snapshot.
constexpr uint64_t kSyncBytes = 1 << 20;

}  // namespace

absl::StatusOr<uint64_t> WriteSnapshot(const Folder& folder, Seal seal,
                                       Replay& replay) {
  const auto fill = [&](FrameWriter& out) {
    uint64_t sequence = 0;
    uint64_t synced_bytes = 0;
    const auto write = [&](std::string_view batch) {
      absl::Status status = out.Write(++sequence, seal.sequence, batch);
      if (!status.ok() || out.end() - synced_bytes < kSyncBytes) return status;
      synced_bytes = out.end();
      return out.file().SyncData();
    };
    const absl::Status status = replay.Snapshot(kBatchBytes, write);
    // An empty frame ends a snapshot.
    return status.ok() ? write({}) : status;
  };
  const absl::StatusOr<FrameWriter> file =
      folder.Create(folder.SnapshotPath(seal.segment), fill);
  if (!file.ok()) return file.status();
  if (absl::Status s = folder.Prune(seal.segment); !s.ok()) return s;
  return file->size();
}

absl::StatusOr<uint64_t> CompactUpTo(const Folder& folder, Seal seal,
                                     const Replay::Pace& pace) {
  absl::StatusOr<History> history = folder.List();
  if (!history.ok()) return history.status();
  std::erase_if(history->segments,
                [&](uint64_t number) { return number >= seal.segment; });
  LedgerState state;
  Replay replay(state, pace);
  const absl::StatusOr<Reading> reading = ReadHistory(folder, *history, replay);
  if (!reading.ok()) return reading.status();
  if (reading->sequence != seal.sequence) {
    return absl::DataLossError(
        absl::StrCat(folder.SegmentPath(seal.segment - 1),
                     " has lost frames that had been synced"));
  }
  return WriteSnapshot(folder, seal, replay);
}

}  // namespace tokenbudget::journal

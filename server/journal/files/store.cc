#include "server/journal/files/store.h"

#include <utility>

#include "server/journal/files/recovery.h"
#include "server/journal/records/replay.h"

namespace tokenbudget::journal {

absl::StatusOr<std::unique_ptr<Store>> Store::Open(
    const JournalOptions& options, LedgerState& state, HostClock& host) {
  absl::StatusOr<Folder> folder = Folder::Lock(options.directory);
  if (!folder.ok()) return folder.status();
  const absl::StatusOr<History> history = folder->List();
  if (!history.ok()) return history.status();
  Replay replay(state);
  const absl::StatusOr<Reading> reading =
      ReadHistory(*folder, *history, replay);
  if (!reading.ok()) return reading.status();

  // The last server may have died between naming a file and syncing the name.
  if (absl::Status s = folder->Sync(); !s.ok()) return s;
  if (absl::Status s = folder->Prune(history->snapshot); !s.ok()) return s;
  const bool is_new = history->segments.empty();
  const Seal end = {.segment = is_new ? 1 : history->segments.back(),
                    .sequence = reading->sequence};
  absl::StatusOr<FrameWriter> segment = is_new
                                            ? folder->CreateSegment(end.segment)
                                            : ReopenLog(*folder, *reading);
  if (!segment.ok()) return segment.status();

  const Time boot = ResumeAfter(replay.mark(), options.credit_downtime, host);
  auto store = std::make_unique<Store>(
      options, state, host, boot, *std::move(folder), *std::move(segment), end);
  store->snapshot_bytes_ = reading->snapshot_bytes;
  RecoveryReport& report = store->recovery_;
  report = {.events = replay.events(), .bytes_read = reading->snapshot_bytes};
  for (const Reading::Segment& read : reading->segments) {
    report.bytes_read += read.end;
    report.bytes_dropped += read.dropped_bytes;
    if (read.number != end.segment) store->sealed_bytes_ += read.end;
  }

  const Time now = store->recorder_.Now();
  if (replay.mark()) report.downtime_credited = now - replay.mark()->time;
  state.set_sink(&store->recorder_);
  state.Resume(now);
  store->recorder_.EndGroup();
  if (absl::Status s = store->log_.Commit(); !s.ok()) {
    state.set_sink(nullptr);
    return s;
  }
  return store;
}

Store::Store(const JournalOptions& options, const LedgerState& state,
             HostClock& host, Time boot, Folder folder, FrameWriter segment,
             Seal end)
    : folder_(std::move(folder)),
      recorder_(state, host, boot),
      log_(recorder_, host, std::move(segment), end.sequence,
           options.sync_interval),
      segment_(end.segment) {}

CompactionTrigger::Sizes Store::sizes() const {
  return {.snapshot = snapshot_bytes_,
          .log = sealed_bytes_ + log_.frame_bytes()};
}

uint64_t Store::bytes_on_disk() const {
  return snapshot_bytes_ + sealed_bytes_ + log_.file_bytes();
}

absl::StatusOr<Seal> Store::SealLog() {
  absl::StatusOr<FrameWriter> next = folder_.CreateSegment(segment_ + 1);
  if (!next.ok()) return next.status();
  const uint64_t bytes = log_.file_bytes();
  const absl::StatusOr<uint64_t> last = log_.Switch(*std::move(next));
  if (!last.ok()) return last.status();
  sealed_bytes_ += bytes;
  return Seal{.segment = ++segment_, .sequence = *last};
}

absl::Status Store::Compact(Seal seal, const Replay::Pace& pace) {
  const absl::StatusOr<uint64_t> bytes = CompactUpTo(folder_, seal, pace);
  if (!bytes.ok()) return bytes.status();
  snapshot_bytes_ = *bytes;
  sealed_bytes_ = 0;
  return absl::OkStatus();
}

absl::Status Store::Close() {
  recorder_.Stop();
  return log_.Flush();
}

}  // namespace tokenbudget::journal

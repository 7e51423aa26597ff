#ifndef SERVER_JOURNAL_FILES_STORE_H_
#define SERVER_JOURNAL_FILES_STORE_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/ledger/state.h"
#include "server/journal/files/compaction.h"
#include "server/journal/files/folder.h"
#include "server/journal/files/log_writer.h"
#include "server/journal/options.h"
#include "server/journal/records/compaction_trigger.h"
#include "server/journal/records/downtime.h"
#include "server/journal/records/recorder.h"

namespace tokenbudget::journal {

// An open journal folder: all of FileJournal but its threads.
class Store {
 public:
  // As FileJournal::Open.
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      const JournalOptions& options, LedgerState& state, HostClock& host);

  // For Open.
  Store(const JournalOptions& options, const LedgerState& state,
        HostClock& host, Time boot, Folder folder, FrameWriter segment,
        Seal end);

  Recorder& recorder() { return recorder_; }
  LogWriter& log() { return log_; }
  const RecoveryReport& recovery() const { return recovery_; }
  // Thread-safe, and they never wait.
  CompactionTrigger::Sizes sizes() const;
  uint64_t bytes_on_disk() const;

  // A compaction is these two in turn, and compactions must not overlap. Only
  // the first takes a lock that commits need.
  absl::StatusOr<Seal> SealLog();
  absl::Status Compact(Seal seal, const Replay::Pace& pace = nullptr);

  // Records the time and syncs. No group may be ended afterwards.
  absl::Status Close();

 private:
  Folder folder_;
  Recorder recorder_;
  LogWriter log_;
  RecoveryReport recovery_;
  uint64_t segment_;
  std::atomic<uint64_t> snapshot_bytes_ = 0;
  std::atomic<uint64_t> sealed_bytes_ = 0;
};

}  // namespace tokenbudget::journal

#endif  // SERVER_JOURNAL_FILES_STORE_H_

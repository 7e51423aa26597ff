#ifndef SERVER_JOURNAL_FILE_JOURNAL_H_
#define SERVER_JOURNAL_FILE_JOURNAL_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <thread>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/ledger/state.h"
#include "server/clock/clock.h"
#include "server/journal/journal.h"
#include "server/journal/options.h"
#include "server/journal/records/downtime.h"

namespace tokenbudget {

namespace journal {
class Store;
}  // namespace journal

// The journal of a single server, in a local folder. It has a thread for timed
// writes and one for compaction, which holds a second copy of the
// live state while it runs.
//
// The ledger thread should read clock() and call EndGroup at least once a
// second, even when idle. That is how the journal learns that time has passed
// and that state has expired. Such a group needs no Commit.
class FileJournal final : public Journal {
 public:
  // Locks the folder, replays it into `state`, which must be new, becomes its
  // sink and resumes it. An error names the file and the way out, and leaves
  // `state` useless.
  static absl::StatusOr<std::unique_ptr<FileJournal>> Open(
      JournalOptions options, LedgerState& state,
      journal::HostClock& host = journal::HostClock::System());

  // For Open.
  FileJournal(JournalOptions options, journal::HostClock& host,
              std::unique_ptr<journal::Store> store);
  // Closes it, if Close has not.
  ~FileJournal() override;

  void Append(Time now, const Effect& effect) override;
  void EndGroup() override;
  absl::Status Commit() override;
  // Abandons any compaction and syncs every ended group. The ledger thread must
  // have stopped. The folder stays locked until the journal is destroyed.
  absl::Status Close();

  // Where every `now` of the ledger must come from.
  Clock& clock();
  const RecoveryReport& recovery() const;
  // Thread-safe, and it never waits.
  JournalStats stats() const;

 private:
  void Keep(const std::stop_token& stop);
  void Count(const absl::Status& compaction);

  const JournalOptions options_;
  journal::HostClock& host_;
  const std::unique_ptr<journal::Store> store_;
  std::atomic<uint64_t> compactions_ = 0;
  std::atomic<uint64_t> failed_compactions_ = 0;
  std::jthread keeper_;
};

}  // namespace tokenbudget

#endif  // SERVER_JOURNAL_FILE_JOURNAL_H_

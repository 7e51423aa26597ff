#ifndef SERVER_JOURNAL_FILES_COMPACTOR_H_
#define SERVER_JOURNAL_FILES_COMPACTOR_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "server/journal/files/store.h"
#include "server/journal/records/compaction_thread.h"
#include "server/journal/records/compaction_trigger.h"
#include "tokenbudget/time.h"

namespace tokenbudget::journal {

// Runs a store's compactions when they are due, and hurries one that the log
// outpaces. Destruction abandons it. One thread at a time.
class Compactor {
 public:
  // Learns how each compaction ended, on any thread, unless it was abandoned.
  using Report = std::function<void(const absl::Status&)>;

  Compactor(Store& store, uint64_t log_limit, Report report)
      : store_(store), report_(std::move(report)), trigger_(log_limit) {}

  // Call it several times a second. It waits for the disk to seal the log, but
  // never for a compaction.
  void Poll(Duration now);

 private:
  void Begin(Duration now);

  Store& store_;
  const Report report_;
  CompactionTrigger trigger_;
  size_t peak_bytes_ = 0;  // Of live state, since the last seal.
  CompactionThread thread_;
  std::optional<CompactionThread::Task> task_;
};

}  // namespace tokenbudget::journal

#endif  // SERVER_JOURNAL_FILES_COMPACTOR_H_

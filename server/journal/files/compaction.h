#ifndef SERVER_JOURNAL_FILES_COMPACTION_H_
#define SERVER_JOURNAL_FILES_COMPACTION_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/journal/files/folder.h"
#include "server/journal/records/replay.h"

namespace tokenbudget::journal {

// A point between two segments of the log.
struct Seal {
  uint64_t segment = 0;   // The one after it, which exists.
  uint64_t sequence = 0;  // The last frame before it, which is durable.
};

// Stores a finished replay as the snapshot of all before the seal, and deletes
// what that replaces. Returns its size. A crash or an error at any point loses
// nothing.
absl::StatusOr<uint64_t> WriteSnapshot(const Folder& folder, Seal seal,
                                       Replay& replay);

// Does that with a second state, which it rebuilds from the files. It shares
// nothing with the ledger or with the writer of later segments.
absl::StatusOr<uint64_t> CompactUpTo(const Folder& folder, Seal seal,
                                     const Replay::Pace& pace);

}  // namespace tokenbudget::journal

#endif  // SERVER_JOURNAL_FILES_COMPACTION_H_

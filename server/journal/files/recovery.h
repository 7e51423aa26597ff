#ifndef SERVER_JOURNAL_FILES_RECOVERY_H_
#define SERVER_JOURNAL_FILES_RECOVERY_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/journal/files/folder.h"
#include "server/journal/files/frame.h"
#include "server/journal/records/replay.h"

namespace tokenbudget::journal {

// What was found in a history's files.
struct Reading {
  struct Segment {
    uint64_t number = 0;
    uint64_t salt = 0;
    // From here to `end` are the frames that no later one says were synced.
    uint64_t unconfirmed = sizeof(FileHeader);
    uint64_t end = sizeof(FileHeader);  // Of the frames that were applied.
    uint64_t dropped_bytes = 0;
  };

  uint64_t sequence = 0;  // The last frame of the log that was applied.
  uint64_t snapshot_bytes = 0;
  std::vector<Segment> segments;
};

// Replays a history, up to a torn tail if it has one, and changes no file.
//
// A crash can spoil only frames that were not yet synced, and every frame says
// how far the log was synced before it. So a bad frame is a torn tail unless
// some later frame vouches for it. Then it is damage, which is DATA_LOSS, like
// a missing file or any fault in a snapshot.
absl::StatusOr<Reading> ReadHistory(const Folder& folder,
                                    const History& history, Replay& replay);

// Cuts off the torn tail and makes all that was read durable. Returns a writer
// for the last segment, of which there must be one.
absl::StatusOr<FrameWriter> ReopenLog(const Folder& folder,
                                      const Reading& reading);

}  // namespace tokenbudget::journal

#endif  // SERVER_JOURNAL_FILES_RECOVERY_H_

#ifndef SERVER_CLUSTER_STORE_ENTRIES_H_
#define SERVER_CLUSTER_STORE_ENTRIES_H_

// Batches of records as values in etcd, for logs and snapshots alike. An entry
// is one byte that says whether the batch goes on in the next, and then
// records.

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "node/stored.pb.h"
#include "server/journal/records/replay.h"

namespace tokenbudget::cluster {

// A sixth of etcd's default limit on a request. Larger ones would hold up the
// commits of other partitions.
inline constexpr size_t kMaxEntryBytes = 256 << 10;

// Takes the next entry off the front of `batch`.
std::string CutEntry(std::string_view& batch);
// Moves the cursor past an entry.
void Pass(std::string_view entry, node::Cursor& cursor);

// Joins entries into batches, and applies each that is whole.
class EntryReader {
 public:
  explicit EntryReader(journal::Replay& replay) : replay_(replay) {}

  absl::Status Apply(std::string_view entry);

 private:
  journal::Replay& replay_;
  std::string begun_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_ENTRIES_H_

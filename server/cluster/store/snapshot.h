#ifndef SERVER_CLUSTER_STORE_SNAPSHOT_H_
#define SERVER_CLUSTER_STORE_SNAPSHOT_H_

#include <cstdint>
#include <stop_token>

#include "absl/status/statusor.h"
#include "node/stored.pb.h"
#include "server/cluster/store/fence.h"
#include "server/journal/records/replay.h"

namespace tokenbudget::cluster {

// Stores a finished replay's state, each part under the conditions of `guard`.
// No two attempts may share a generation, and later ones need a higher one. The
// parts mean nothing until the result is stored as the partition's snapshot.
absl::StatusOr<node::Snapshot> WriteParts(const Store& store,
                                          PartitionId partition,
                                          int64_t generation, const Txn& guard,
                                          journal::Replay& replay,
                                          const std::stop_token& stop = {});

// Replaces the partition's log with a snapshot, by way of a second state that
// it rebuilds from etcd. It shares nothing with the ledger or the journal, and
// an error at any point loses nothing. It waits for a commit as late as `time`,
// so as to leave out what had expired by then.
absl::StatusOr<node::Snapshot> Compact(const Fence& fence, Time time,
                                       const std::stop_token& stop,
                                       journal::Replay::Pace pace = nullptr);

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_SNAPSHOT_H_

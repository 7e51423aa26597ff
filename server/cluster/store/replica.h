#ifndef SERVER_CLUSTER_STORE_REPLICA_H_
#define SERVER_CLUSTER_STORE_REPLICA_H_

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/ledger/state.h"
#include "node/stored.pb.h"
#include "server/cluster/store/entries.h"
#include "server/cluster/store/keyspace.h"
#include "server/cluster/store/txn.h"
#include "server/journal/records/replay.h"

namespace tokenbudget::cluster {

// Rebuilds a partition's state from etcd and keeps it up to date. Standing by,
// taking over and compacting all are this. One thread at a time.
//
// It reads at no fixed revision, so etcd's compaction cannot get in its way:
// entries up to a head never change.
class Replica {
 public:
  // The state must be new, and have no sink.
  Replica(const Store& store, PartitionId partition, LedgerState& state,
          journal::Replay::Pace pace = nullptr)
      : store_(store),
        partition_(partition),
        state_(state),
        replay_(state, std::move(pace)) {}

  // Applies everything that was committed before the call.
  absl::Status CatchUp(const std::stop_token& stop);
  // After CatchUp, applies each commit as it comes and then calls `applied`. It
  // returns when it is stopped or the watch fails; catch up again to go on.
  absl::Status Follow(const std::stop_token& stop,
                      absl::FunctionRef<void()> applied);
  // Whether an error has left the state useless, so that only a new replica can
  // go on: it fell behind a snapshot, or what it read does not add up.
  bool spoiled() const { return spoiled_; }

  journal::Replay& replay() { return replay_; }
  const node::Cursor& cursor() const { return cursor_; }
  // When the head was written that it is up to; 0 if there is none.
  int64_t head_revision() const { return head_revision_; }
  // As of the latest CatchUp.
  int64_t read_revision() const { return read_revision_; }
  const Stored<node::Snapshot>& snapshot() const { return snapshot_; }

 private:
  absl::Status Load(const std::stop_token& stop);
  absl::Status Advance(const Stored<node::Head>& head,
                       const std::stop_token& stop);
  // Applies the folder's entries after `cursor` up to `end`.
  absl::Status Read(const std::string& folder, node::Cursor& cursor,
                    const node::Cursor& end, const std::stop_token& stop);
  absl::Status Fetch(const std::string& folder, uint64_t first, uint64_t end);
  absl::Status Spoil(absl::Status cause);

  const Store& store_;
  const PartitionId partition_;
  LedgerState& state_;
  journal::Replay replay_;
  EntryReader reader_{replay_};
  std::map<std::string, std::string> received_;  // And not yet applied.
  Stored<node::Snapshot> snapshot_;
  node::Cursor cursor_;
  int64_t head_revision_ = 0;
  int64_t read_revision_ = 0;
  bool loaded_ = false;
  bool spoiled_ = false;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_REPLICA_H_

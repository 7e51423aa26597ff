#ifndef SERVER_CLUSTER_STORE_COMPACTOR_H_
#define SERVER_CLUSTER_STORE_COMPACTOR_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "node/stored.pb.h"
#include "server/cluster/store/etcd_journal.h"
#include "server/cluster/store/fence.h"
#include "server/journal/records/compaction_thread.h"
#include "server/journal/records/compaction_trigger.h"

namespace tokenbudget::cluster {

// Compacts an owned partition when that is due. Its end abandons that. One
// thread calls it.
class Compactor {
 public:
  // `snapshot` is the partition's present one.
  Compactor(const Fence& fence, const EtcdJournal& journal,
            node::Snapshot snapshot, uint64_t log_limit,
            journal::CompactionThread& thread)
      : fence_(fence),
        journal_(journal),
        thread_(thread),
        snapshot_(std::move(snapshot)),
        trigger_(log_limit) {}

  // Call it several times a second. Returns the outcome of a compaction that
  // has ended.
  std::optional<absl::Status> Poll(Duration now);
  // What the partition takes up in etcd, without its history.
  journal::CompactionTrigger::Sizes sizes() const;

 private:
  const Fence& fence_;
  const EtcdJournal& journal_;
  journal::CompactionThread& thread_;
  node::Snapshot snapshot_;
  journal::CompactionTrigger trigger_;
  size_t peak_bytes_ = 0;   // Of live state, since the last one began.
  uint64_t begun_at_ = 0;   // The journal's bytes when the last one began.
  node::Snapshot written_;  // The task's, while there is one.
  std::optional<journal::CompactionThread::Task> task_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_COMPACTOR_H_

#ifndef SERVER_CLUSTER_STORE_COMPACTOR_H_
#define SERVER_CLUSTER_STORE_COMPACTOR_H_

#include <cstdint>
#include <future>
#include <optional>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "node/stored.pb.h"
#include "server/cluster/store/etcd_journal.h"
#include "server/cluster/store/fence.h"
#include "server/journal/records/compaction_trigger.h"

namespace tokenbudget::cluster {

// Compacts an owned partition when that is due, on a thread that it starts and
// that its end abandons. One thread calls it.
class Compactor {
 public:
  // `snapshot` is the partition's present one.
  Compactor(const Fence& fence, const EtcdJournal& journal,
            node::Snapshot snapshot, uint64_t log_limit)
      : fence_(fence),
        journal_(journal),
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
  node::Snapshot snapshot_;
  journal::CompactionTrigger trigger_;
  std::future<absl::StatusOr<node::Snapshot>> outcome_;
  std::jthread worker_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_COMPACTOR_H_

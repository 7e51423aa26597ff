#ifndef SERVER_CLUSTER_OWNERSHIP_PARTITION_H_
#define SERVER_CLUSTER_OWNERSHIP_PARTITION_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "absl/status/statusor.h"
#include "core/ledger/ledger.h"
#include "server/cluster/complaint.h"
#include "server/cluster/ownership/membership.h"
#include "server/cluster/ownership/stopwatch.h"
#include "server/cluster/store/etcd_journal.h"
#include "server/cluster/store/replica.h"
#include "server/journal/records/compaction_thread.h"
#include "server/queue/dispatcher.h"

namespace tokenbudget::cluster {

// One partition's life on this node, on a thread of its own. It stands by with
// a copy of the state until the plan gives it the partition, then serves it
// until the plan changes or a commit fails. Either way it gives the partition
// up, drops the state and starts over. Thread-safe.
class Partition {
 public:
  // What all of a node's partitions share.
  struct Context {
    const Store& store;
    const Placement& placement;
    // Tells this cluster from a later one in its place.
    int64_t layout_revision;
    Membership& membership;
    Dispatcher& dispatcher;
    journal::CompactionThread& compactions;
    Metrics& metrics;
    Clock& clock;
    uint64_t process;
    LedgerOptions ledger;
    uint64_t log_limit;
    // Says that the dispatcher has begun, or is about to cease, to serve one.
    std::function<void(PartitionId, bool serving)> on_serving;
  };
  struct Stats {
    std::atomic<bool> warm = false;
    std::atomic<bool> owned = false;
    std::atomic<uint64_t> position = 0;
    // In memory and in etcd, while it is owned.
    std::atomic<uint64_t> state_bytes = 0;
    std::atomic<uint64_t> bytes = 0;
    std::atomic<uint64_t> takeovers = 0;
    std::atomic<uint64_t> compactions = 0;
    std::atomic<uint64_t> failed_compactions = 0;
  };
  // What the roster means for this node and partition.
  struct Order {
    int64_t revision = 0;
    bool planned = false;  // It should be the owner.
    bool named = false;    // It is, as far as etcd knows.
    bool vacant = false;   // No node is.
    bool leaving = false;
  };

  Partition(const Context& context, PartitionId id);

  void Start();
  void Obey(const Order& order);
  void RequestStop() { thread_.request_stop(); }
  // Returns once the dispatcher has let go of it.
  void Stop() { thread_ = {}; }

  const Stats& stats() const { return stats_; }

 private:
  // Returns whether it got as far as holding the state.
  bool Live(const std::stop_token& stop);
  // Returns the ownership's revision once it has the partition and all of its
  // state, or nothing if the replica is of no more use.
  std::optional<int64_t> StandBy(Replica& replica, const std::stop_token& stop);
  absl::Status CatchUp(Replica& replica, const std::stop_token& stop);
  absl::StatusOr<int64_t> Acquire();
  absl::Status Release();
  absl::Status Serve(const Fence& fence, Replica& replica, Ledger& ledger,
                     const std::stop_token& stop);
  void SetWarm(bool warm);
  void SetServing(bool serving);

  // Returns the order, and a token that stops when it changes or on Interrupt.
  std::pair<Order, std::stop_token> Listen();
  void Interrupt();

  const Context& context_;
  const PartitionId id_;
  Stats stats_;

  std::mutex mutex_;
  Order order_;
  std::stop_source interrupt_;

  // The thread's.
  Stopwatch stopwatch_;
  Complaint complaint_;
  std::jthread thread_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_OWNERSHIP_PARTITION_H_

#ifndef SERVER_CLUSTER_OWNERSHIP_MEMBERSHIP_H_
#define SERVER_CLUSTER_OWNERSHIP_MEMBERSHIP_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/cluster/ownership/roster.h"
#include "server/cluster/store/keyspace.h"

namespace tokenbudget::cluster {

// This node's lease and entry in the roster, and its view of the others'. It
// has a thread for each. Thread-safe.
class Membership {
 public:
  Membership(const Store& store, std::string id, node::Member self,
             uint32_t partitions, Duration ttl);

  // `on_change` gets each new roster, on one thread.
  void Start(std::function<void(const Roster&)> on_change);
  // Gives the lease up, and with it anything that the node still owns.
  void Stop();

  // Changes this node's entry, and publishes it soon.
  void Update(absl::FunctionRef<void(node::Member&)> change);

  const std::string& id() const { return id_; }
  // 0 while it has none.
  int64_t lease() const { return lease_; }
  // Whether the lease was renewed within its time to live.
  bool connected() const;
  // The latest that it could read.
  std::shared_ptr<const Roster> roster() const;

 private:
  void KeepLease(const std::stop_token& stop);
  absl::Status Renew();
  absl::Status Publish();
  absl::Status WatchRoster(const std::stop_token& stop);
  void Apply(const etcd::pb::KeyValue& entry, bool deleted,
             Roster& roster) const;
  void Announce(const Roster& roster);

  const Store& store_;
  const std::string id_;
  const uint32_t partitions_;
  const Duration ttl_;
  std::function<void(const Roster&)> on_change_;
  std::atomic<int64_t> lease_ = 0;
  std::atomic<Duration> renewed_at_ = Duration::min();  // By the boot clock.

  std::string published_;  // The lease thread's.

  mutable std::mutex mutex_;
  std::condition_variable_any updated_;
  node::Member self_;
  bool dirty_ = false;
  std::shared_ptr<const Roster> roster_;

  std::jthread lease_thread_;
  std::jthread watch_thread_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_OWNERSHIP_MEMBERSHIP_H_

#ifndef SERVER_CLUSTER_OVERSEER_H_
#define SERVER_CLUSTER_OVERSEER_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "server/cluster/ownership/partition.h"
#include "server/cluster/routing/courier.h"
#include "tokenbudget/v1/admin.pb.h"

namespace tokenbudget::cluster {

// Shows operators the cluster, in metrics and through GetCluster. Once a second
// it reads where each log ends, and publishes how far this node is behind, and
// keeps the client at etcd's leader. Thread-safe.
class Overseer {
 public:
  // Adds the metrics, so make it before serving starts. `on_gone` is called if
  // the cluster that this node joined is no longer in etcd.
  Overseer(const Partition::Context& context,
           const std::deque<Partition>& partitions, const Courier& courier,
           std::function<void(const absl::Status&)> on_gone);

  void Start();
  void Stop() { thread_ = {}; }

  void Describe(v1::GetClusterResponse& out) const;

 private:
  void AddReadings();
  void Measure();

  const Partition::Context& context_;
  const std::deque<Partition>& partitions_;
  const Courier& courier_;
  const std::function<void(const absl::Status&)> on_gone_;
  std::vector<std::atomic<uint64_t>> heads_;
  std::vector<std::atomic<uint64_t>> lags_;
  std::jthread thread_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_OVERSEER_H_

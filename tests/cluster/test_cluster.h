#ifndef TESTS_CLUSTER_TEST_CLUSTER_H_
#define TESTS_CLUSTER_TEST_CLUSTER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "server/budgetd/server.h"
#include "tests/support/etcd_cluster.h"
#include "tests/support/grpc_caller.h"
#include "tests/support/stepped_clock.h"
#include "tokenbudget/v1/admin.pb.h"

namespace tokenbudget {

// Real nodes in this process, under a new prefix of a real etcd. Their clocks
// are stepped, and each is a day ahead of the one before. Failures throw.
class TestCluster {
 public:
  TestCluster(const EtcdCluster& etcd, const std::string& yaml,
              uint32_t partitions = 1);

  // What the next node starts with.
  ServerOptions& options() { return options_; }
  CallerIdentity& identity() { return identity_; }
  // Starts more nodes, and waits for Settle.
  void Add(int count = 1);
  void Stop(int node);
  // Waits until all running nodes agree that ownership is even, and that every
  // other one stands by.
  void Settle() const;

  int size() const { return static_cast<int>(nodes_.size()); }
  Server& server(int node) { return *nodes_[node].server; }
  SteppedClock& clock(int node) { return nodes_[node].clock; }
  const GrpcCaller& operator[](int node) const { return *nodes_[node].caller; }
  // Every node's clock.
  void Advance(Duration by);
  v1::GetClusterResponse Status(int node) const;
  int OwnerOf(int partition) const;
  // A node that is running and is not that.
  int StandbyOf(int partition) const;
  // The value of a series, such as `name{label="x"}`.
  double Metric(int node, const std::string& series) const;

 private:
  struct Node {
    SteppedClock clock;
    std::unique_ptr<Server> server;
    std::optional<GrpcCaller> caller;
  };

  ServerOptions options_;
  CallerIdentity identity_;
  std::deque<Node> nodes_;
};

// A key that begins with `stem` and is on this one of so many partitions.
std::string KeyOn(uint32_t partition, uint32_t partitions,
                  const std::string& stem = "k");

}  // namespace tokenbudget

#endif  // TESTS_CLUSTER_TEST_CLUSTER_H_

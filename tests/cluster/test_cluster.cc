#include "tests/cluster/test_cluster.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <stdexcept>

#include "server/partition/placement.h"
#include "tests/support/eventually.h"
#include "tests/support/must.h"
#include "tests/support/test_server.h"

namespace tokenbudget {
namespace {

bool IsSettled(const v1::GetClusterResponse& status, int nodes) {
  std::map<std::string, int> load;
  for (const v1::ClusterNode& node : status.nodes()) load[node.address()] = 0;
  for (const v1::ClusterPartition& partition : status.partitions()) {
    if (partition.owner().empty() || partition.standbys_size() != nodes - 1) {
      return false;
    }
    ++load[partition.owner()];
  }
  const auto [least, most] =
      std::ranges::minmax_element(load, {}, [](auto& n) { return n.second; });
  return status.nodes_size() == nodes && most->second - least->second < 2;
}

}  // namespace

TestCluster::TestCluster(const EtcdCluster& etcd, const std::string& yaml,
                         uint32_t partitions)
    : options_(OptionsWithConfig(yaml)) {
  static int clusters = 0;
  ClusterOptions& cluster = options_.cluster.emplace();
  cluster.etcd = etcd.options();
  cluster.prefix += std::to_string(++clusters) + "/";
  cluster.advertise = "127.0.0.1";
  cluster.partitions = partitions;
  // So that a loaded machine causes no failover.
  cluster.etcd.timeout = cluster.lease = cluster.patience =
      std::chrono::seconds(30);
}

void TestCluster::Add(int count) {
  for (int i = 0; i < count; ++i) {
    Node& node = nodes_.emplace_back();
    node.clock.Advance(std::chrono::days(nodes_.size() - 1));
    node.server = Must(Server::Start(options_, &node.clock));
    node.caller.emplace(node.server->address(), identity_);
  }
  Settle();
}

void TestCluster::Stop(int node) { nodes_[node].server.reset(); }

void TestCluster::Settle() const {
  const auto running = static_cast<int>(std::ranges::count_if(
      nodes_, [](const Node& node) { return node.server != nullptr; }));
  const bool settled = Eventually([&] {
    double owned = 0;
    for (int node = 0; node < size(); ++node) {
      if (nodes_[node].server == nullptr) continue;
      if (!IsSettled(Status(node), running)) return false;
      for (uint32_t p = 0; p < options_.cluster->partitions; ++p) {
        owned += Metric(node, "budgetd_partition_owned{partition=\"" +
                                  std::to_string(p) + "\"}");
      }
    }
    return owned == options_.cluster->partitions;
  });
  if (!settled) throw std::runtime_error("the cluster did not settle");
}

void TestCluster::Advance(Duration by) {
  for (Node& node : nodes_) node.clock.Advance(by);
}

v1::GetClusterResponse TestCluster::Status(int node) const {
  v1::GetClusterResponse status;
  Must((*this)[node].Call("GetCluster", v1::GetClusterRequest(), status));
  return status;
}

int TestCluster::OwnerOf(int partition) const {
  for (int node = 0; node < size(); ++node) {
    const Server* server = nodes_[node].server.get();
    if (server != nullptr &&
        Status(node).partitions(partition).owner().ends_with(
            server->address().substr(server->address().rfind(':')))) {
      return node;
    }
  }
  throw std::runtime_error("the partition has no owner");
}

int TestCluster::StandbyOf(int partition) const {
  const int owner = OwnerOf(partition);
  for (int node = 0; node < size(); ++node) {
    if (node != owner && nodes_[node].server != nullptr) return node;
  }
  throw std::runtime_error("the partition has no standby");
}

double TestCluster::Metric(int node, const std::string& series) const {
  const std::string text = nodes_[node].server->metrics().Render();
  const size_t at = text.find("\n" + series + " ");
  if (at == std::string::npos) throw std::runtime_error("no series " + series);
  return std::stod(text.substr(at + series.size() + 2, 32));
}

std::string KeyOn(uint32_t partition, uint32_t partitions,
                  const std::string& stem) {
  for (int i = 0;; ++i) {
    std::string key = stem + std::to_string(i);
    if (Placement(partitions).Of(key) == partition) return key;
  }
}

}  // namespace tokenbudget

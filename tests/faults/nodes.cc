#include "tests/faults/nodes.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/support/grpc_caller.h"
#include "tokenbudget/v1/admin.pb.h"

namespace tokenbudget::faults {

Nodes::Nodes(const EtcdCluster& etcd, std::vector<std::string> flags)
    : flags_(std::move(flags)) {
  for (int node = 0; node < kNodes; ++node) {
    // Each lists the members in another order.
    for (int i = 0; i < etcd.size(); ++i) {
      nodes_[node].paths.emplace_back(etcd.address((node + i) % etcd.size()));
    }
    Start(node);
  }
}

void Nodes::Start(int node) {
  Node& starting = nodes_[node];
  if (starting.process) starting.earlier_logs += starting.process->err();
  std::vector<std::string> endpoints;
  endpoints.reserve(starting.paths.size());
  for (const FaultyProxy& path : starting.paths) {
    endpoints.push_back(path.address());
  }
  std::vector<std::string> flags = flags_;
  flags.insert(flags.end(),
               {"--etcd", absl::StrJoin(endpoints, ","), "--listen",
                address(node), "--advertise", address(node)});
  starting.process.emplace(flags).address();
}

void Nodes::CutOffFromEtcd(int node, bool cut) {
  for (FaultyProxy& path : nodes_[node].paths) path.Silence(cut);
}

void Nodes::DelayEtcdsReplies(int node, bool delay) {
  for (FaultyProxy& path : nodes_[node].paths) path.Hold(delay);
}

std::optional<int> Nodes::Owner(int partition, int asked) const {
  v1::GetClusterResponse cluster;
  const absl::Status status =
      GrpcCaller(address(asked))
          .Call("GetCluster", v1::GetClusterRequest(), cluster);
  if (!status.ok() || !cluster.connected()) return std::nullopt;
  for (int node = 0; node < kNodes; ++node) {
    if (cluster.partitions(partition).owner() == address(node)) return node;
  }
  return std::nullopt;
}

std::string Nodes::Logs() const {
  std::vector<std::string> lines;
  for (int node = 0; node < kNodes; ++node) {
    const std::string log =
        nodes_[node].earlier_logs + nodes_[node].process->err();
    for (const auto line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
      lines.push_back(absl::StrCat(line, " [node ", node, "]\n"));
    }
  }
  std::ranges::sort(lines);
  return absl::StrJoin(lines, "");
}

}  // namespace tokenbudget::faults

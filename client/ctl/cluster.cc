// `budgetctl cluster`.

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/ctl/commands.h"
#include "client/ctl/output.h"
#include "client/ctl/table.h"

namespace tokenbudget::ctl {
namespace {

std::string DescribeState(const v1::ClusterNode& node) {
  if (node.leaving()) return "leaving";
  return node.error().empty() ? "up" : "unreachable";
}

void PrintNodes(const v1::GetClusterResponse& cluster) {
  Table table({"NODE", "STATE", ">OWNS", "CONFIG"});
  for (const v1::ClusterNode& node : cluster.nodes()) {
    const auto owned = std::ranges::count(cluster.partitions(), node.address(),
                                          &v1::ClusterPartition::owner);
    table.Add({Escape(node.address()), DescribeState(node), absl::StrCat(owned),
               node.config().empty() ? "-" : Escape(node.config())});
  }
  table.Print();
}

void PrintPartitions(const v1::GetClusterResponse& cluster) {
  Table table({">PARTITION", "OWNER", ">POSITION", "STANDBYS (LAG)"});
  for (const v1::ClusterPartition& partition : cluster.partitions()) {
    std::vector<std::string> standbys;
    for (const v1::ClusterPartition::Standby& standby : partition.standbys()) {
      standbys.push_back(
          absl::StrCat(Escape(standby.address()), " (", standby.lag(), ")"));
    }
    table.Add({absl::StrCat(partition.index()),
               partition.owner().empty() ? "-" : Escape(partition.owner()),
               absl::StrCat(partition.position()),
               standbys.empty() ? "-" : absl::StrJoin(standbys, ", ")});
  }
  table.Print();
}

// What needs an operator if it lasts.
std::vector<std::string> Problems(const v1::GetClusterResponse& cluster) {
  std::vector<std::string> problems;
  if (!cluster.connected()) {
    problems.emplace_back(
        "the node that answered cannot reach etcd, so this may be out of date");
  }
  for (const v1::ClusterNode& node : cluster.nodes()) {
    if (node.error().empty() || node.leaving()) continue;
    problems.push_back(Escape(
        absl::StrCat(node.address(), " is unreachable: ", node.error())));
  }
  for (const v1::ClusterPartition& partition : cluster.partitions()) {
    if (!partition.owner().empty()) continue;
    problems.push_back(
        absl::StrCat("partition ", partition.index(), " has no owner"));
  }
  if (cluster.policies_differ()) {
    problems.emplace_back("the nodes' policies differ; compare CONFIG");
  }
  return problems;
}

}  // namespace

Outcome Cluster(Client& client, const Arguments& arguments) {
  const auto cluster = client.admin().GetCluster();
  if (!cluster.ok()) return cluster.status();
  const std::vector<std::string> problems = Problems(*cluster);
  if (arguments.json) {
    PrintJson(*cluster);
  } else {
    PrintNodes(*cluster);
    std::cout << '\n';
    PrintPartitions(*cluster);
    std::cout << '\n';
    for (const std::string& problem : problems) {
      std::cout << "problem: " << problem << '\n';
    }
    if (problems.empty()) {
      std::cout << "healthy: every partition has an owner, and the nodes' "
                   "policies agree\n";
    }
  }
  return problems.empty() ? kExitOk : kExitDenied;
}

}  // namespace tokenbudget::ctl

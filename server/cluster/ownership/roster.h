#ifndef SERVER_CLUSTER_OWNERSHIP_ROSTER_H_
#define SERVER_CLUSTER_OWNERSHIP_ROSTER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "node/stored.pb.h"
#include "server/partition/placement.h"

namespace tokenbudget::cluster {

// Who is in a cluster and owns what, at one revision of etcd. A node's id is
// random, and new with each process.
struct Roster {
  // Who should own each partition; empty if no node can. Every node works out
  // the same answer. An owner stays unless it is leaving or, once nothing else
  // has to move, has two more partitions than another node, and only a node
  // that holds the state gets one.
  std::vector<std::string> Plan() const;
  // How many different configs are in force.
  size_t CountConfigs() const;

  int64_t revision = 0;
  std::map<std::string, node::Member> nodes;  // By id.
  std::vector<std::string> owners;            // An id, or empty.
};

inline bool IsWarm(const node::Member& member, PartitionId partition) {
  return (member.warm() >> partition & 1) != 0;
}

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_OWNERSHIP_ROSTER_H_

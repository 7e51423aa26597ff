#ifndef TESTS_FAULTS_NODES_H_
#define TESTS_FAULTS_NODES_H_

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/etcd_cluster.h"
#include "tests/support/faulty_proxy.h"
#include "tests/support/loopback.h"
#include "tests/support/process.h"

namespace tokenbudget::faults {

inline constexpr int kNodes = 3;

// Three budgetd processes, each with its own paths to etcd's members. Only
// `address` may be called from another thread.
class Nodes {
 public:
  Nodes(const EtcdCluster& etcd, std::vector<std::string> flags);

  // It stays the same over a restart.
  const std::string& address(int node) const {
    return nodes_[node].port.address();
  }
  Process& process(int node) { return *nodes_[node].process; }

  // Starts a new process in place of the last, and waits until it listens.
  void Start(int node);
  void CutOffFromEtcd(int node, bool cut);
  void DelayEtcdsReplies(int node, bool delay);

  // The partition's owner, if `asked` reaches etcd and knows of one.
  std::optional<int> Owner(int partition, int asked) const;

  // What every process has logged, in order of time.
  std::string Logs() const;

 private:
  struct Node {
    LoopbackPort port;
    std::deque<FaultyProxy> paths;
    std::optional<Budgetd> process;
    std::string earlier_logs;
  };

  const std::vector<std::string> flags_;
  std::array<Node, kNodes> nodes_;
};

}  // namespace tokenbudget::faults

#endif  // TESTS_FAULTS_NODES_H_

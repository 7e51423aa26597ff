#ifndef SERVER_CLUSTER_NODE_H_
#define SERVER_CLUSTER_NODE_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/ledger/ledger.h"
#include "server/clock/clock.h"
#include "server/cluster/options.h"
#include "server/config/config.h"
#include "server/queue/dispatcher.h"
#include "server/service/services.h"

namespace tokenbudget::cluster {

// A server's part in a cluster. One thread takes it through Join, Start, Leave
// and Stop; any may call the rest.
class Node {
 public:
  // All of it must outlive the node.
  struct Host {
    BudgetService& budget;
    AdminService& admin;
    EnvoyService& envoy;
    Dispatcher& dispatcher;
    const DispatcherOptions& queue;
    Metrics& metrics;
    Clock& clock;          // It must be thread-safe.
    LedgerOptions ledger;  // Of each partition.
    std::string port;      // That the main port is bound to.
    // Called if the cluster is gone from etcd, so that the process must exit.
    std::function<void(const absl::Status&)> on_failure;
  };

  // Creates the cluster, or checks that this node fits it. It waits some
  // seconds for etcd.
  static absl::StatusOr<std::unique_ptr<Node>> Join(
      const ClusterOptions& options, const Host& host,
      const EnvoyConfig& envoy);
  virtual ~Node() = default;

  // Enters the roster, if it can reach itself at its advertised address, so the
  // main port must be serving peers(). It waits a moment for the node to be
  // ready and the partitions to have owners.
  virtual absl::Status Start() = 0;
  // Hands over the partitions that another node can take. Calls still work.
  virtual void Leave() = 0;
  // Answers the calls that it has, refuses more, and leaves the roster.
  virtual void Stop() = 0;

  // Whether a config fits the cluster.
  virtual absl::Status Check(const Config& config) const = 0;
  // Tells the other nodes which is in force here.
  virtual void Announce(const Config& config) = 0;

  // It reaches etcd, and since it started has held every partition's state.
  virtual bool ready() = 0;
  virtual Router& router() = 0;
  virtual grpc::Service& peers() = 0;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_NODE_H_

#ifndef SERVER_CLUSTER_ROUTING_COURIER_H_
#define SERVER_CLUSTER_ROUTING_COURIER_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "server/cluster/options.h"
#include "server/cluster/ownership/membership.h"
#include "server/cluster/routing/link.h"
#include "server/cluster/routing/procedure.h"
#include "server/queue/dispatcher.h"

namespace tokenbudget::cluster {

// A partition's owner, or else the node with this id.
struct Destination {
  PartitionId partition = kNoPartition;
  std::string node = {};
};

// Delivers calls to this node's services or over a link. A call that finds no
// owner is held for a moment and tried again, so that a handover fails
// none. One that may have been applied is never sent twice. While this node is
// cut off from etcd, it finds each owner by trying the nodes that it knows.
// Thread-safe.
class Courier {
 public:
  // It takes as many calls for each partition as `queue` would, so that one
  // which stalls holds up no other.
  Courier(const LocalServices& local, const Membership& membership,
          const ClusterOptions& options, DispatcherOptions queue,
          Metrics& metrics);
  ~Courier();

  // On the terms of BudgetService::Handle.
  void Send(Destination to, const Message& request, Message& response,
            Caller& caller);

  // One thread at a time.
  void SetRoster(const Roster& roster);
  void SetServing(PartitionId partition, bool serving);
  // Refuses new calls, and returns when the others are answered.
  void Stop();

  // Whether every partition has an owner to try.
  bool HasAllRoutes() const;
  // Why the node cannot be reached, if it is another.
  absl::Status StatusOf(const std::string& node) const;
  size_t CountUnreachable() const;
  // The weight of all calls that it has not answered.
  size_t depth() const;
  uint64_t forwarded() const { return forwarded_; }

 private:
  // NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final.
  class Trip;
  using Instant = std::chrono::steady_clock::time_point;

  struct Route {
    bool usable() const { return here || link != nullptr; }

    bool here = false;
    Link* link = nullptr;
    Instant lost_at = std::chrono::steady_clock::now();
  };

  void Deliver(Trip& trip);
  // Whether its partition has another route than the one that it took.
  bool HasMoved(const Trip& trip) const;
  // The trip came back untouched, having waited since `since`.
  void Bounce(Trip& trip, Instant since, const absl::Status& cause);
  void TryNextNode(Route& route);
  // Holds the trip, or fails it if it has waited since `since` for too long.
  void Hold(Trip& trip, Instant since, const absl::Status& cause);
  void Retry(const std::stop_token& stop);
  void Change(Route& route, bool here, Link* link);

  const LocalServices local_;
  const Membership& membership_;
  const PeerTls peer_tls_;
  const DispatcherOptions queue_;
  Metrics& metrics_;
  const Duration patience_;
  // For each partition, and last for the calls to nodes.
  std::vector<std::atomic<size_t>> depths_;
  std::atomic<bool> stopping_ = false;
  std::atomic<uint64_t> forwarded_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::vector<Route> routes_;
  std::map<std::string, std::unique_ptr<Link>> links_;
  std::vector<Trip*> held_;
  bool rerouted_ = false;

  std::jthread retrier_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_ROUTING_COURIER_H_

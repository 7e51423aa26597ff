#ifndef SERVER_CLUSTER_ROUTING_LINK_H_
#define SERVER_CLUSTER_ROUTING_LINK_H_

#include <memory>

#include "absl/status/status.h"
#include "node/stored.pb.h"
#include "server/cluster/options.h"
#include "server/cluster/routing/parcel.h"

namespace tokenbudget::cluster {

// The metadata that carries the called node's token.
inline constexpr const char* kPeerTokenHeader = "tokenbudget-peer-token";

// One stream to another node, which it keeps open on two threads of its own.
// Calls that wait together travel together, in order. Thread-safe.
class Link {
 public:
  static std::unique_ptr<Link> To(const node::Member& peer,
                                  const PeerTls& peer_tls);
  // Returns once every parcel has had its answer, or been lost.
  virtual ~Link() = default;

  // Never blocks, and never calls the parcel before it returns.
  virtual void Send(Parcel& parcel) = 0;
  virtual bool was_connected() const = 0;
  // Why its latest stream ended, unless another is open.
  virtual absl::Status status() const = 0;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_ROUTING_LINK_H_

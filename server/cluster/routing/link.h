#ifndef SERVER_CLUSTER_ROUTING_LINK_H_
#define SERVER_CLUSTER_ROUTING_LINK_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "node/stored.pb.h"
#include "server/cluster/routing/parcel.h"

namespace tokenbudget::cluster {

// The metadata that carries the called node's token.
inline constexpr const char* kPeerTokenHeader = "tokenbudget-peer-token";

// One stream to another node, which it keeps open on two threads of its own.
// Calls that wait together travel together, in order. Thread-safe.
class Link {
 public:
  // With `ca_file` it speaks TLS, and checks the peer's certificate against
  // that authority and the peer's address.
  static std::unique_ptr<Link> To(const node::Member& peer,
                                  const std::string& ca_file);
  // Returns once every parcel has had its answer, or been lost.
  virtual ~Link() = default;

  // Never blocks, and never calls the parcel before it returns.
  virtual void Send(Parcel& parcel) = 0;
  // Why it is not connected.
  virtual absl::Status status() const = 0;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_ROUTING_LINK_H_

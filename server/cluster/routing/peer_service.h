#ifndef SERVER_CLUSTER_ROUTING_PEER_SERVICE_H_
#define SERVER_CLUSTER_ROUTING_PEER_SERVICE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "server/cluster/routing/procedure.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace tokenbudget::cluster {

// The far end of other nodes' links, for the main port. It takes a stream only
// with `token`, and never forwards a call again. Each stream has two threads.
std::shared_ptr<grpc::Service> NewPeerService(const LocalServices& local,
                                              uint32_t partitions,
                                              std::string token);

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_ROUTING_PEER_SERVICE_H_

#ifndef SERVER_CLUSTER_OPTIONS_H_
#define SERVER_CLUSTER_OPTIONS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

#include "server/etcd/options.h"
#include "tokenbudget/time.h"

namespace tokenbudget {

// How a node checks another's certificate.
struct PeerTls {
  std::string ca_file;  // Empty for no TLS.
  std::string name;     // Empty for the host that the other advertises.
};

// docs/cluster.md describes the flag behind each of these.
struct ClusterOptions {
  etcd::Options etcd;
  std::string prefix = "/tokenbudget/";
  // HOST:PORT. With port 0 or none, the main port's.
  std::string advertise;
  PeerTls peer_tls;
  uint32_t partitions = 1;
  Duration lease = std::chrono::seconds(3);
  // How long a call waits for an owner.
  Duration patience = std::chrono::seconds(1);
  size_t quota = size_t{2} << 30;
  bool compact_history = true;
  // Shared among the partitions.
  uint64_t compact_after_bytes = uint64_t{32} << 20;
};

}  // namespace tokenbudget

#endif  // SERVER_CLUSTER_OPTIONS_H_

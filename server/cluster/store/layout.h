#ifndef SERVER_CLUSTER_STORE_LAYOUT_H_
#define SERVER_CLUSTER_STORE_LAYOUT_H_

// What is fixed for a cluster's life, because moving a key to another partition
// would refill its budget.

#include <cstdint>

#include "absl/status/statusor.h"
#include "node/stored.pb.h"
#include "server/cluster/store/keyspace.h"
#include "server/cluster/store/txn.h"
#include "server/config/envoy_config.h"
#include "server/partition/placement.h"

namespace tokenbudget::cluster {

// For a new cluster. It pins the keys of each Envoy domain that has no
// `partition_by`.
node::Layout NewLayout(uint32_t partitions, const EnvoyConfig& envoy);
Placement PlacementOf(const node::Layout& layout);

// Stores `fresh` unless there is a cluster already, and returns the cluster's.
// FAILED_PRECONDITION if that has another partition count or a newer format.
absl::StatusOr<Stored<node::Layout>> AgreeOnLayout(const Store& store,
                                                   const node::Layout& fresh);

// FAILED_PRECONDITION if a domain's keys would not stay together.
absl::Status CheckDomains(const Placement& placement, const EnvoyConfig& envoy);

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_LAYOUT_H_

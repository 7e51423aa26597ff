#ifndef SERVER_CLUSTER_STORE_FENCE_H_
#define SERVER_CLUSTER_STORE_FENCE_H_

#include <cstdint>

#include "server/cluster/store/keyspace.h"
#include "server/cluster/store/txn.h"

namespace tokenbudget::cluster {

// One spell of owning a partition. All of the cluster's safety is in these
// conditions: a node that was paused or cut off can believe what it likes, but
// it replies only after a transaction that etcd has checked against them.
struct Fence {
  // For anything that only the owner may write.
  Txn AsOwner() const {
    return Txn().IfRevision(store.keys.Owner(partition), ownership);
  }
  // For the log, whose head the owner last saw written at `head_revision`.
  Txn After(int64_t head_revision) const {
    return AsOwner().IfRevision(store.keys.Head(partition), head_revision);
  }

  const Store& store;
  PartitionId partition;
  // The revision at which the node wrote the partition's owner key.
  int64_t ownership;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_FENCE_H_

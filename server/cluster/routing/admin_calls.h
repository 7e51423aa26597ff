#ifndef SERVER_CLUSTER_ROUTING_ADMIN_CALLS_H_
#define SERVER_CLUSTER_ROUTING_ADMIN_CALLS_H_

// The calls of AdminService that concern more than one partition. Each fails
// rather than answer for only some.

#include "server/cluster/ownership/roster.h"
#include "server/cluster/routing/courier.h"
#include "server/partition/placement.h"
#include "tokenbudget/v1/admin.pb.h"

namespace tokenbudget::cluster {

// Goes through the partitions in turn.
void SendListKeys(Courier& courier, const Placement& placement,
                  const v1::ListKeysRequest& request,
                  v1::ListKeysResponse& response, Caller& caller);

void SendTopKeys(Courier& courier, const Placement& placement,
                 const v1::TopKeysRequest& request,
                 v1::TopKeysResponse& response, Caller& caller);

// Goes to every node.
void SendReload(Courier& courier, const Roster& roster,
                v1::ReloadPoliciesResponse& response, Caller& caller);

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_ROUTING_ADMIN_CALLS_H_

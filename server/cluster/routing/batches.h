#ifndef SERVER_CLUSTER_ROUTING_BATCHES_H_
#define SERVER_CLUSTER_ROUTING_BATCHES_H_

// The calls of BudgetService that have no one key to go by.

#include "server/cluster/routing/courier.h"
#include "server/partition/placement.h"
#include "tokenbudget/v1/budget.pb.h"

namespace tokenbudget::cluster {

// Gives each partition its operations, in order.
void SendBatch(Courier& courier, const Placement& placement,
               const v1::BatchRequest& request, v1::BatchResponse& response,
               Caller& caller);

// Goes by the handle. One from before an import names no partition, so all of
// them are asked.
void SendSettle(Courier& courier, const Placement& placement,
                const v1::SettleRequest& request, v1::SettleResponse& response,
                Caller& caller);

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_ROUTING_BATCHES_H_

#ifndef SERVER_CLUSTER_ROUTING_PARCEL_H_
#define SERVER_CLUSTER_ROUTING_PARCEL_H_

#include "absl/status/status.h"
#include "server/cluster/routing/procedure.h"
#include "server/queue/job.h"

namespace tokenbudget::cluster {

// A call on its way to a node. It gets one Reply, Unsent or Lost. A Reply of
// ABORTED says that nothing was applied, so it may be sent again.
class Parcel : public Caller {
 public:
  Parcel(const Message& request, Message& response)
      : procedure(ProcedureOf(request)), request(request), response(response) {}

  // There is no connection.
  virtual void Unsent(const absl::Status& cause) = 0;
  // It was sent, but no answer came.
  virtual void Lost(const absl::Status& cause) = 0;

  const Procedure& procedure;
  const Message& request;
  Message& response;

 protected:
  ~Parcel() = default;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_ROUTING_PARCEL_H_

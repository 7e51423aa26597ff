#ifndef SERVER_CLUSTER_ROUTING_SWITCHBOARD_H_
#define SERVER_CLUSTER_ROUTING_SWITCHBOARD_H_

#include "server/cluster/overseer.h"
#include "server/cluster/ownership/membership.h"
#include "server/cluster/routing/courier.h"
#include "server/partition/placement.h"
#include "server/service/router.h"

namespace tokenbudget::cluster {

// Works out where each call must go. Thread-safe.
class Switchboard final : public Router {
 public:
  Switchboard(const LocalServices& local, const Placement& placement,
              const Membership& membership, const Overseer& overseer,
              Courier& courier)
      : local_(local),
        placement_(placement),
        membership_(membership),
        overseer_(overseer),
        courier_(courier) {}

  void Route(const Message& request, Message& response,
             Caller& caller) override;

 private:
  const LocalServices local_;
  const Placement& placement_;
  const Membership& membership_;
  const Overseer& overseer_;
  Courier& courier_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_ROUTING_SWITCHBOARD_H_

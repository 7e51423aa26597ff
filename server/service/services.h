#ifndef SERVER_SERVICE_SERVICES_H_
#define SERVER_SERVICE_SERVICES_H_

#include <atomic>

#include "server/service/router.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace tokenbudget {

class Access;
class AdminService;
class BudgetService;
class EnvoyService;
class Metrics;

// What the transports translate to. All of it outlives them.
struct Services {
  // Makes a call of one of the services below, or has the cluster make it.
  template <typename Service, typename Request, typename Response>
  void Call(Service& service, const Request& request, Response& response,
            Caller& caller) const {
    if (router != nullptr) return router->Route(request, response, caller);
    service.Handle(request, response, caller);
  }

  BudgetService& budget;
  AdminService& admin;
  EnvoyService& envoy;
  const Access& access;
  Metrics& metrics;
  // What health checks report. It is false once the server begins to stop, and
  // while a node is cut off from etcd.
  const std::atomic<bool>& serving;
  // Null on a single server. The main port serves `peers` to the other nodes.
  Router* router = nullptr;
  grpc::Service* peers = nullptr;
};

}  // namespace tokenbudget

#endif  // SERVER_SERVICE_SERVICES_H_

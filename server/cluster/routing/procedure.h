#ifndef SERVER_CLUSTER_ROUTING_PROCEDURE_H_
#define SERVER_CLUSTER_ROUTING_PROCEDURE_H_

#include <google/protobuf/message.h>

#include <span>
#include <string_view>
#include <typeinfo>

#include "server/queue/job.h"

namespace tokenbudget {

class AdminService;
class BudgetService;
class EnvoyService;

namespace cluster {

using Message = google::protobuf::Message;

// Whether they are of one type. The messages are all in one program, so the
// names need not be compared.
inline bool Is(const Message& message, const Message& prototype) {
  return &typeid(message) == &typeid(prototype);
}

// This node's own services.
struct LocalServices {
  BudgetService& budget;
  AdminService& admin;
  EnvoyService& envoy;
};

// A kind of call that a node can make of itself or of another.
struct Procedure {
  const Message& request;  // Prototypes.
  const Message& response;
  void (*serve)(const LocalServices&, const Message&, Message&, Caller&);
  Job::Traits (*traits)(const LocalServices&, const Message&);
  // Empty if the request has none.
  std::string_view (*key)(const Message&);
};

// A procedure's index is its name between nodes.
std::span<const Procedure> Procedures();
// The request must be of one of them.
const Procedure& ProcedureOf(const Message& request);

}  // namespace cluster
}  // namespace tokenbudget

#endif  // SERVER_CLUSTER_ROUTING_PROCEDURE_H_

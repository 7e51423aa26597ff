#ifndef SERVER_SERVICE_ROUTER_H_
#define SERVER_SERVICE_ROUTER_H_

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace tokenbudget {

class Caller;

// Takes any service's call to wherever in a cluster it belongs, on the terms of
// BudgetService::Handle.
class Router {
 public:
  virtual void Route(const google::protobuf::Message& request,
                     google::protobuf::Message& response, Caller& caller) = 0;

 protected:
  ~Router() = default;
};

}  // namespace tokenbudget

#endif  // SERVER_SERVICE_ROUTER_H_

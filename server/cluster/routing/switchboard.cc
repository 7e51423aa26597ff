#include "server/cluster/routing/switchboard.h"

#include "server/cluster/routing/admin_calls.h"
#include "server/cluster/routing/batches.h"
#include "server/envoy/envoy_service.h"
#include "server/service/budget_service.h"

namespace tokenbudget::cluster {
namespace {

template <typename Request>
const Request* As(const Message& request) {
  return Is(request, Request::default_instance())
             ? static_cast<const Request*>(&request)
             : nullptr;
}

}  // namespace

void Switchboard::Route(const Message& request, Message& response,
                        Caller& caller) {
  if (const auto* envoy = As<rls::RateLimitRequest>(request)) {
    courier_.Send({local_.envoy.PartitionOf(*envoy, placement_)}, request,
                  response, caller);
  } else if (const auto* batch = As<v1::BatchRequest>(request)) {
    auto& results = static_cast<v1::BatchResponse&>(response);
    // The service refuses it without the queue.
    if (!CheckSize(*batch).ok()) {
      return local_.budget.Handle(*batch, results, caller);
    }
    SendBatch(courier_, placement_, *batch, results, caller);
  } else if (const auto* settle = As<v1::SettleRequest>(request)) {
    SendSettle(courier_, placement_, *settle,
               static_cast<v1::SettleResponse&>(response), caller);
  } else if (const auto* list = As<v1::ListKeysRequest>(request)) {
    SendListKeys(courier_, placement_, *list,
                 static_cast<v1::ListKeysResponse&>(response), caller);
  } else if (const auto* top = As<v1::TopKeysRequest>(request)) {
    SendTopKeys(courier_, placement_, *top,
                static_cast<v1::TopKeysResponse&>(response), caller);
  } else if (As<v1::ReloadPoliciesRequest>(request) != nullptr) {
    SendReload(courier_, *membership_.roster(),
               static_cast<v1::ReloadPoliciesResponse&>(response), caller);
  } else if (As<v1::GetClusterRequest>(request) != nullptr) {
    overseer_.Describe(static_cast<v1::GetClusterResponse&>(response));
    caller.Reply(absl::OkStatus());
  } else {
    // GetPolicies has no key, and so is answered by partition 0's owner.
    courier_.Send({placement_.Of(ProcedureOf(request).key(request))}, request,
                  response, caller);
  }
}

}  // namespace tokenbudget::cluster

#include "server/cluster/routing/procedure.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "server/envoy/envoy_service.h"
#include "server/service/admin_service.h"
#include "server/service/budget_service.h"
#include "server/service/traits.h"

namespace tokenbudget::cluster {
namespace {

template <typename Request, typename Response>
auto& ServiceOf(const LocalServices& local) {
  if constexpr (requires(Request q, Response r, Caller& c) {
                  local.budget.Handle(q, r, c);
                }) {
    return local.budget;
  } else if constexpr (std::is_same_v<Request, rls::RateLimitRequest>) {
    return local.envoy;
  } else {
    return local.admin;
  }
}

Job::Traits TraitsIn(const BudgetService& /*service*/, const auto& request) {
  return TraitsOf(request);
}
Job::Traits TraitsIn(const EnvoyService& service,
                     const rls::RateLimitRequest& request) {
  return service.TraitsOf(request);
}
Job::Traits TraitsIn(const AdminService& /*service*/,
                     const Message& /*request*/) {
  return {.kind = Job::Kind::kAdmin};
}

template <typename Request, typename Response>
Procedure Of() {
  return {.request = Request::default_instance(),
          .response = Response::default_instance(),
          .serve =
              [](const LocalServices& local, const Message& request,
                 Message& response, Caller& caller) {
                ServiceOf<Request, Response>(local).Handle(
                    static_cast<const Request&>(request),
                    static_cast<Response&>(response), caller);
              },
          .traits =
              [](const LocalServices& local, const Message& request) {
                return TraitsIn(ServiceOf<Request, Response>(local),
                                static_cast<const Request&>(request));
              },
          .key = [](const Message& request) -> std::string_view {
            if constexpr (requires(Request keyed) { keyed.key(); }) {
              return static_cast<const Request&>(request).key();
            }
            return {};
          }};
}

}  // namespace

std::span<const Procedure> Procedures() {
  // New ones go at the end.
  static const std::array kAll = {
      Of<v1::SpendRequest, v1::SpendResponse>(),
      Of<rls::RateLimitRequest, rls::RateLimitResponse>(),
      Of<v1::BatchRequest, v1::BatchResponse>(),
      Of<node::CheckRequest, node::CheckResponse>(),
      Of<v1::ReserveRequest, v1::ReserveResponse>(),
      Of<v1::SettleRequest, v1::SettleResponse>(),
      Of<v1::RecordRequest, v1::RecordResponse>(),
      Of<v1::RemainingRequest, v1::RemainingResponse>(),
      Of<v1::InspectKeyRequest, v1::InspectKeyResponse>(),
      Of<v1::ListKeysRequest, v1::ListKeysResponse>(),
      Of<v1::TopKeysRequest, v1::TopKeysResponse>(),
      Of<v1::ResetKeyRequest, v1::ResetKeyResponse>(),
      Of<v1::SetOverrideRequest, v1::SetOverrideResponse>(),
      Of<v1::ClearOverrideRequest, v1::ClearOverrideResponse>(),
      Of<v1::GetPoliciesRequest, v1::GetPoliciesResponse>(),
      Of<v1::ReloadPoliciesRequest, v1::ReloadPoliciesResponse>(),
  };
  return kAll;
}

const Procedure& ProcedureOf(const Message& request) {
  return *std::ranges::find_if(Procedures(), [&](const Procedure& procedure) {
    return Is(request, procedure.request);
  });
}

}  // namespace tokenbudget::cluster

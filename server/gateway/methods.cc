#include "server/gateway/methods.h"

#include <algorithm>
#include <array>
#include <string>

#include "grpc/health/v1/health.pb.h"
#include "server/envoy/envoy_service.h"
#include "server/service/budget_service.h"

namespace tokenbudget {
namespace {

namespace health = grpc::health::v1;
using Message = UnaryMethod::Message;

template <typename Request, typename Response>
void Handle(const Services& services, const Request& request,
            Response& response, Caller& caller) {
  services.Call(services.budget, request, response, caller);
}

void Handle(const Services& services, const rls::RateLimitRequest& request,
            rls::RateLimitResponse& response, Caller& caller) {
  services.Call(services.envoy, request, response, caller);
}

void Handle(const Services& services, const health::HealthCheckRequest& request,
            health::HealthCheckResponse& response, Caller& caller) {
  const std::string& name = request.service();
  if (!name.empty() && name != "tokenbudget.v1.BudgetService" &&
      name != "envoy.service.ratelimit.v3.RateLimitService") {
    return caller.Reply(absl::NotFoundError("no such service on this port"));
  }
  response.set_status(services.serving
                          ? health::HealthCheckResponse::SERVING
                          : health::HealthCheckResponse::NOT_SERVING);
  caller.Reply(absl::OkStatus());
}

template <typename Request, typename Response>
UnaryMethod Unary(std::string_view path, std::optional<Method> metered_as) {
  return {path, metered_as, Request::default_instance(),
          Response::default_instance(),
          [](const Services& services, const Message& request,
             Message& response, Caller& caller) {
            Handle(services, static_cast<const Request&>(request),
                   static_cast<Response&>(response), caller);
          }};
}

}  // namespace

const UnaryMethod* FindMethod(std::string_view path) {
  static const std::array kMethods = {
      Unary<v1::SpendRequest, v1::SpendResponse>(
          "/tokenbudget.v1.BudgetService/Spend", Method::kSpend),
      Unary<rls::RateLimitRequest, rls::RateLimitResponse>(
          "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit",
          Method::kEnvoy),
      Unary<v1::RemainingRequest, v1::RemainingResponse>(
          "/tokenbudget.v1.BudgetService/Remaining", Method::kRemaining),
      Unary<v1::ReserveRequest, v1::ReserveResponse>(
          "/tokenbudget.v1.BudgetService/Reserve", Method::kReserve),
      Unary<v1::SettleRequest, v1::SettleResponse>(
          "/tokenbudget.v1.BudgetService/Settle", Method::kSettle),
      Unary<v1::RecordRequest, v1::RecordResponse>(
          "/tokenbudget.v1.BudgetService/Record", Method::kRecord),
      Unary<v1::BatchRequest, v1::BatchResponse>(
          "/tokenbudget.v1.BudgetService/Batch", Method::kBatch),
      Unary<health::HealthCheckRequest, health::HealthCheckResponse>(
          "/grpc.health.v1.Health/Check", std::nullopt),
  };
  const auto* found = std::ranges::find(kMethods, path, &UnaryMethod::path);
  return found == kMethods.end() ? nullptr : found;
}

}  // namespace tokenbudget

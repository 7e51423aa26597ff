// The gateway port of the whole server, called with gRPC's C++ client.

#include <gmock/gmock.h>
#include <google/protobuf/empty.pb.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "grpc/health/v1/health.pb.h"
#include "server/envoy/messages.h"
#include "tests/conformance/grpc_deployment.h"
#include "tests/io/secured.h"
#include "tests/io/tcp_client.h"
#include "tests/support/messages.h"
#include "tests/support/must.h"

namespace tokenbudget {
namespace {

namespace health = grpc::health::v1;
using absl::StatusCode;

constexpr const char* kHealth = "/grpc.health.v1.Health/Check";
constexpr const char* kEnvoy =
    "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";
constexpr const char* kConfig = R"(
default_policy: p
policies: {p: {limits: [{name: tpm, tokens: 10, window: 1m}]}}
envoy: {domains: {api: {charge: on_request}}}
)";

INSTANTIATE_TEST_SUITE_P(Gateway, Conformance,
                         testing::Values(Deploy([](const std::string& yaml) {
                           return std::make_unique<GrpcDeployment>(
                               WithAllPorts(OptionsWithConfig(yaml)),
                               &Server::gateway_address);
                         })));
INSTANTIATE_TEST_SUITE_P(GatewayTls, Conformance,
                         testing::Values(Deploy([](const std::string& yaml) {
                           static const Secured secured;
                           return std::make_unique<GrpcDeployment>(
                               secured.Apply(OptionsWithConfig(yaml)),
                               &Server::gateway_address, secured.WithToken());
                         })));

class GatewayServer : public testing::Test {
 protected:
  GrpcCaller Connect(CallerIdentity identity) {
    return GrpcCaller(server_.server().gateway_address(), std::move(identity));
  }
  // Any response parses as an empty message with unknown fields.
  StatusCode CodeOf(CallerIdentity identity, const std::string& method,
                    const google::protobuf::Message& request) {
    google::protobuf::Empty response;
    return Connect(std::move(identity)).Call(method, request, response).code();
  }

  Secured secured_;
  TestServer server_{secured_.Apply(OptionsWithConfig(kConfig))};
  GrpcCaller caller_ = Connect(secured_.WithToken());
};

TEST_F(GatewayServer, EveryMethodButHealthNeedsBothCredentials) {
  const Certificates stranger;
  const auto check = [&](const std::string& method,
                         const google::protobuf::Message& request,
                         StatusCode code = StatusCode::kOk) {
    SCOPED_TRACE(method);
    for (const char* token : {"", "wrong", "admin"}) {
      EXPECT_EQ(CodeOf(secured_.WithToken(token), method, request),
                StatusCode::kUnauthenticated);
    }
    EXPECT_EQ(CodeOf(secured_.Identity(nullptr, "right"), method, request),
              StatusCode::kUnauthenticated);
    EXPECT_EQ(CodeOf(secured_.Identity(&stranger, "right"), method, request),
              StatusCode::kUnavailable);
    EXPECT_EQ(CodeOf(secured_.WithToken(), method, request), code);
  };
  const std::string one = "key: 'k' tokens: 1";
  const auto read = Parse<v1::RemainingRequest>("key: 'k'");
  check("Spend", Parse<v1::SpendRequest>(one));
  check("Reserve", Parse<v1::ReserveRequest>(one));
  check("Record", Parse<v1::RecordRequest>(one));
  check("Remaining", read);
  check("Settle", Parse<v1::SettleRequest>("reservation: 'none' tokens: 1"),
        StatusCode::kNotFound);
  check("Batch", Parse<v1::BatchRequest>("operations { spend {" + one + "} }"));
  check(kEnvoy,
        Parse<rls::RateLimitRequest>(
            "domain: 'api' descriptors { entries { key: 'a' value: 'b' } }"));
  v1::RemainingResponse response;
  Must(caller_.Call("Remaining", read, response));
  EXPECT_EQ(response.remaining(), 6);
}

TEST_F(GatewayServer, HealthNeedsNoCredentialsAndKnowsThisPortsServices) {
  health::HealthCheckRequest request;
  for (const CallerIdentity& identity :
       {secured_.Identity(nullptr, ""), secured_.WithToken("wrong"),
        secured_.WithToken()}) {
    for (const char* service :
         {"", "tokenbudget.v1.BudgetService",
          "envoy.service.ratelimit.v3.RateLimitService"}) {
      request.set_service(service);
      health::HealthCheckResponse response;
      Must(Connect(identity).Call(kHealth, request, response));
      EXPECT_EQ(response.status(), health::HealthCheckResponse::SERVING);
    }
  }
  request.set_service("tokenbudget.v1.AdminService");
  EXPECT_EQ(CodeOf(secured_.WithToken(), kHealth, request),
            StatusCode::kNotFound);
}

TEST_F(GatewayServer, NeverServesAdminOrStreams) {
  const auto* admin =
      google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(
          "tokenbudget.v1.AdminService");
  ASSERT_NE(admin, nullptr);
  for (int i = 0; i < admin->method_count(); ++i) {
    EXPECT_EQ(CodeOf(secured_.WithToken("admin"),
                     std::string(admin->method(i)->name()), v1::BatchRequest()),
              StatusCode::kUnimplemented);
  }
  EXPECT_EQ(CodeOf(secured_.WithToken(), "Stream", v1::BatchRequest()),
            StatusCode::kUnimplemented);
}

TEST_F(GatewayServer, DeniesEnvoyOnceTheBudgetIsSpent) {
  const auto request = Parse<rls::RateLimitRequest>(
      "domain: 'api' hits_addend: 7 descriptors { entries { key: 'a' value: "
      "'b' } }");
  for (const auto code :
       {rls::RateLimitResponse::OK, rls::RateLimitResponse::OVER_LIMIT}) {
    rls::RateLimitResponse response;
    Must(caller_.Call(kEnvoy, request, response));
    EXPECT_EQ(response.overall_code(), code);
    ASSERT_EQ(response.statuses_size(), 1);
    EXPECT_EQ(response.statuses(0).limit_remaining(), 3);
  }
}

TEST_F(GatewayServer, CarriesAndRefusesMoreThanItsWindowHolds) {
  v1::BatchRequest request;
  for (int i = 0; i < kMaxBatchOperations; ++i) {
    v1::SpendRequest& spend = *request.add_operations()->mutable_spend();
    spend.set_key(std::string(100, 'k'));
    spend.set_tokens(1);
    for (const char letter : {'a', 'b', 'c'})
      spend.add_also()->set_key(std::string(100, letter));
  }
  v1::BatchRequest too_large = request;
  too_large.mutable_operations(0)->mutable_spend()->set_key(
      std::string(200'000, 'k'));
  // Either kind alone would use up the connection's window of 1 MiB, unless the
  // port gave it back.
  for (int round = 0; round < 4; ++round) {
    v1::BatchResponse response;
    Must(caller_.Call("Batch", request, response));
    ASSERT_EQ(response.results_size(), kMaxBatchOperations);
    EXPECT_EQ(response.results(9).spend().accepted(), round == 0);
    EXPECT_EQ(response.results(999).spend().limits_size(), 4);
    EXPECT_EQ(caller_.Call("Batch", too_large, response).code(),
              StatusCode::kResourceExhausted);
  }
}

TEST_F(GatewayServer, AnErrorReadsTheSameAsOnTheMainPort) {
  const auto request =
      Parse<v1::SpendRequest>("key: 'k' tokens: 1 policy: '50%41 é\\n'");
  v1::SpendResponse response;
  const absl::Status error = caller_.Call("Spend", request, response);
  EXPECT_EQ(error.code(), StatusCode::kInvalidArgument);
  EXPECT_EQ(error, GrpcCaller(server_.address(), secured_.WithToken())
                       .Call("Spend", request, response));
}

TEST_F(GatewayServer, RefusesAHandshakeThatDoesNotOfferHttp2) {
  EXPECT_THROW(TcpClient(server_.server().gateway_address(),
                         secured_.WithToken(), "\x08http/1.1"),
               std::runtime_error);
}

TEST_F(GatewayServer, ANewCertificateServesNewConnectionsAndKeepsOldOnes) {
  const v1::BatchRequest request;
  v1::BatchResponse response;
  Must(caller_.Call("Batch", request, response));
  const Certificates renewed;
  secured_.Install(renewed);
  server_.server().Refresh();
  CallerIdentity identity = secured_.WithToken();
  EXPECT_EQ(CodeOf(identity, "Batch", request), StatusCode::kUnavailable);
  identity.server_ca = renewed.ca();
  EXPECT_EQ(CodeOf(identity, "Batch", request), StatusCode::kOk);
  EXPECT_EQ(caller_.Call("Batch", request, response), absl::OkStatus());
}

}  // namespace
}  // namespace tokenbudget

#include "server/grpc/grpc_port.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>

#include <chrono>
#include <memory>

#include "envoy/service/ratelimit/v3/rls.grpc.pb.h"
#include "grpc/health/v1/health.pb.h"
#include "server/envoy/envoy_service.h"
#include "server/grpc/memory_file.h"
#include "server/grpc/reactors.h"
#include "server/service/admin_service.h"
#include "server/service/budget_service.h"
#include "tokenbudget/v1/admin.grpc.pb.h"
#include "tokenbudget/v1/budget.grpc.pb.h"

namespace tokenbudget {
namespace {

constexpr int kMaxStreamsPerConnection = 1024;
constexpr auto kShutdownGrace = std::chrono::seconds(1);

template <typename Service, typename Request, typename Response>
grpc::ServerUnaryReactor* Unary(const Services& services, Access::Scope scope,
                                Service& service,
                                grpc::CallbackServerContext& context,
                                const Request& request, Response& response) {
  UnaryCaller* caller = std::make_unique<UnaryCaller>(context).release();
  grpc::ServerUnaryReactor* reactor = caller->reactor();
  if (const auto refusal = CheckAccess(services.access, scope, context);
      !refusal.ok()) {
    caller->Reply(refusal);
  } else {
    services.Call(service, request, response, *caller);
  }
  return reactor;
}

// Overrides one unary method of a generated service. `service` is the member of
// Services that handles it. NOLINTBEGIN(bugprone-macro-parentheses)
#define TOKENBUDGET_UNARY(scope, service, Method, Request, Response)           \
  grpc::ServerUnaryReactor* Method(grpc::CallbackServerContext* context,       \
                                   const Request* request, Response* response) \
      override {                                                               \
    return Unary(services_, Access::Scope::scope, services_.service, *context, \
                 *request, *response);                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define TOKENBUDGET_BUDGET(Method)                                \
  TOKENBUDGET_UNARY(kBudget, budget, Method, v1::Method##Request, \
                    v1::Method##Response)
#define TOKENBUDGET_ADMIN(Method)                               \
  TOKENBUDGET_UNARY(kAdmin, admin, Method, v1::Method##Request, \
                    v1::Method##Response)

class BudgetMethods final : public v1::BudgetService::CallbackService {
 public:
  BudgetMethods(const Services& services, size_t max_stream_bytes)
      : services_(services), stream_memory_{.limit = max_stream_bytes} {
    SetMessageAllocatorFor_Batch(&batch_allocator_);
  }

  TOKENBUDGET_BUDGET(Spend)
  TOKENBUDGET_BUDGET(Remaining)
  TOKENBUDGET_BUDGET(Reserve)
  TOKENBUDGET_BUDGET(Settle)
  TOKENBUDGET_BUDGET(Record)
  TOKENBUDGET_BUDGET(Batch)

  grpc::ServerBidiReactor<v1::BatchRequest, v1::BatchResponse>* Stream(
      grpc::CallbackServerContext* context) override {
    return NewStreamReactor(*context, services_, stream_memory_);
  }

 private:
  const Services services_;
  StreamMemory stream_memory_;
  ArenaAllocator<v1::BatchRequest, v1::BatchResponse> batch_allocator_;
};

class AdminMethods final : public v1::AdminService::CallbackService {
 public:
  explicit AdminMethods(const Services& services) : services_(services) {}

  TOKENBUDGET_ADMIN(InspectKey)
  TOKENBUDGET_ADMIN(ListKeys)
  TOKENBUDGET_ADMIN(TopKeys)
  TOKENBUDGET_ADMIN(ResetKey)
  TOKENBUDGET_ADMIN(SetOverride)
  TOKENBUDGET_ADMIN(ClearOverride)
  TOKENBUDGET_ADMIN(GetPolicies)
  TOKENBUDGET_ADMIN(ReloadPolicies)
  TOKENBUDGET_ADMIN(GetCluster)

 private:
  const Services services_;
};

class EnvoyMethods final : public rls::RateLimitService::CallbackService {
 public:
  explicit EnvoyMethods(const Services& services) : services_(services) {}

  TOKENBUDGET_UNARY(kBudget, envoy, ShouldRateLimit, rls::RateLimitRequest,
                    rls::RateLimitResponse)

 private:
  const Services services_;
};

std::shared_ptr<grpc::ServerCredentials> CredentialsOf(
    const AccessOptions& options, const MemoryFile& identity,
    const MemoryFile& client_ca) {
  if (options.tls_cert.empty()) return grpc::InsecureServerCredentials();
  namespace tls = grpc::experimental;
  tls::TlsServerCredentialsOptions tls_options(
      std::make_shared<tls::FileWatcherCertificateProvider>(
          identity.path(), identity.path(),
          options.tls_client_ca.empty() ? "" : client_ca.path(),
          /*refresh_interval_sec=*/1));
  tls_options.watch_identity_key_cert_pairs();
  if (!options.tls_client_ca.empty()) {
    tls_options.watch_root_certs();
    tls_options.set_cert_request_type(
        GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return tls::TlsServerCredentials(tls_options);
}

void SetLimits(size_t max_buffer_bytes, grpc::ServerBuilder& builder) {
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(max_buffer_bytes));
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                             kMaxStreamsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  // Clients may ping as often as they like, with or without calls.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  // Our own pings free the connections of clients that vanished.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

class LibraryPort final : public GrpcPort {
 public:
  LibraryPort(const Services& services, size_t max_buffer_bytes)
      : budget_(services, max_buffer_bytes / 2),
        admin_(services),
        envoy_(services) {}

  absl::Status Start(const Services& services, size_t max_buffer_bytes) {
    grpc::EnableDefaultHealthCheckService(true);
    // gRPC serves health without its descriptors, which reflection needs.
    google::protobuf::LinkMessageReflection<
        grpc::health::v1::HealthCheckRequest>();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    SetLimits(max_buffer_bytes / 2, builder);
    builder.RegisterService(&budget_);
    builder.RegisterService(&admin_);
    builder.RegisterService(&envoy_);
    if (services.peers != nullptr) builder.RegisterService(services.peers);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        CredentialsOf(services.access.options(), identity_, client_ca_));
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::InternalError("gRPC did not start");
    for (const char* service : {v1::BudgetService::service_full_name(),
                                rls::RateLimitService::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(service, true);
    }
    ReportServing(services.serving);
    return absl::OkStatus();
  }

  ~LibraryPort() override {
    if (server_ == nullptr) return;
    server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  }

  absl::Status SetTls(const TlsPem& tls) override {
    absl::Status status = identity_.Set(tls.identity);
    status.Update(client_ca_.Set(tls.client_ca));
    return status;
  }

  void Serve(int listener_fd, int fd) override {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters
        connection;
    connection.listener_fd = listener_fd;
    connection.fd = fd;
    acceptor_->HandleNewConnection(&connection);
  }

  void ReportServing(bool serving) override {
    server_->GetHealthCheckService()->SetServingStatus(serving);
  }

 private:
  MemoryFile identity_;
  MemoryFile client_ca_;
  BudgetMethods budget_;
  AdminMethods admin_;
  EnvoyMethods envoy_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcPort>> GrpcPort::Start(
    const Services& services, size_t max_buffer_bytes, const TlsPem& tls) {
  auto port = std::make_unique<LibraryPort>(services, max_buffer_bytes);
  absl::Status status = port->SetTls(tls);
  if (status.ok()) status = port->Start(services, max_buffer_bytes);
  if (!status.ok()) return status;
  return port;
}

}  // namespace tokenbudget

#include "tokenbudget/client/admin.h"

#include <string>

#include "client/lib/call.h"
#include "client/lib/connection.h"
#include "grpcpp/channel.h"
#include "tokenbudget/v1/admin.grpc.pb.h"

namespace tokenbudget {
namespace {

using client_internal::CheckUtf8;
using client_internal::Connection;
using Stub = v1::AdminService::Stub;

template <typename Request, typename Response>
absl::StatusOr<Response> Invoke(
    Connection& connection,
    grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                 Response*),
    const Request& request, Deadline deadline) {
  const auto until = deadline.Or(connection.options().timeout);
  while (true) {
    grpc::ClientContext context;
    Stub stub(connection.Begin(Connection::Role::kAdmin, context, until));
    Response response;
    absl::Status status =
        connection.Explain((stub.*method)(&context, request, &response));
    if (status.ok()) return response;
    // A call that was turned away for its token has changed nothing.
    const bool turned_away =
        absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status);
    if (!connection.Reload() || !turned_away) return status;
  }
}

template <typename Request, typename Response>
absl::StatusOr<Response> InvokeOnKey(
    Connection& connection,
    grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                 Response*),
    std::string_view key, Deadline deadline, Request request = {}) {
  if (absl::Status text = CheckUtf8({key}); !text.ok()) return text;
  request.set_key(std::string(key));
  return Invoke(connection, method, request, deadline);
}

}  // namespace

absl::StatusOr<v1::InspectKeyResponse> AdminClient::InspectKey(
    std::string_view key, std::string_view policy, Deadline deadline) const {
  if (absl::Status text = CheckUtf8({policy}); !text.ok()) return text;
  v1::InspectKeyRequest request;
  request.set_policy(std::string(policy));
  return InvokeOnKey(*connection_, &Stub::InspectKey, key, deadline,
                     std::move(request));
}

absl::StatusOr<v1::ListKeysResponse> AdminClient::ListKeys(
    const v1::ListKeysRequest& request, Deadline deadline) const {
  absl::Status text = CheckUtf8({request.prefix(), request.page_token()});
  if (!text.ok()) return text;
  return Invoke(*connection_, &Stub::ListKeys, request, deadline);
}

absl::StatusOr<v1::TopKeysResponse> AdminClient::TopKeys(
    const v1::TopKeysRequest& request, Deadline deadline) const {
  if (absl::Status text = CheckUtf8({request.prefix()}); !text.ok())
    return text;
  return Invoke(*connection_, &Stub::TopKeys, request, deadline);
}

absl::StatusOr<v1::ResetKeyResponse> AdminClient::ResetKey(
    std::string_view key, Deadline deadline) const {
  return InvokeOnKey(*connection_, &Stub::ResetKey, key, deadline);
}

absl::StatusOr<v1::SetOverrideResponse> AdminClient::SetOverride(
    std::string_view key, const v1::Override& value, Deadline deadline) const {
  absl::Status text = CheckUtf8({value.policy()});
  for (const auto& [name, amount] : value.amounts())
    text.Update(CheckUtf8({name}));
  if (!text.ok()) return text;
  v1::SetOverrideRequest request;
  *request.mutable_override() = value;
  return InvokeOnKey(*connection_, &Stub::SetOverride, key, deadline,
                     std::move(request));
}

absl::StatusOr<v1::ClearOverrideResponse> AdminClient::ClearOverride(
    std::string_view key, Deadline deadline) const {
  return InvokeOnKey(*connection_, &Stub::ClearOverride, key, deadline);
}

absl::StatusOr<v1::GetPoliciesResponse> AdminClient::GetPolicies(
    Deadline deadline) const {
  return Invoke(*connection_, &Stub::GetPolicies, {}, deadline);
}

absl::StatusOr<v1::ReloadPoliciesResponse> AdminClient::ReloadPolicies(
    Deadline deadline) const {
  return Invoke(*connection_, &Stub::ReloadPolicies, {}, deadline);
}

absl::StatusOr<v1::GetClusterResponse> AdminClient::GetCluster(
    Deadline deadline) const {
  return Invoke(*connection_, &Stub::GetCluster, {}, deadline);
}

}  // namespace tokenbudget

#ifndef TOKENBUDGET_CLIENT_ADMIN_H_
#define TOKENBUDGET_CLIENT_ADMIN_H_

#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "tokenbudget/client/options.h"
#include "tokenbudget/v1/admin.pb.h"

namespace tokenbudget {

namespace client_internal {
class Connection;
}  // namespace client_internal

// AdminService, as admin.proto describes it. Calls block, and any thread may
// make them. They carry no request id, so one that may have been applied is
// never sent again: a second reset would forget what was spent in between.
// It may outlive its client.
class AdminClient {
 public:
  absl::StatusOr<v1::InspectKeyResponse> InspectKey(
      std::string_view key, std::string_view policy = {},
      Deadline deadline = {}) const;
  absl::StatusOr<v1::ListKeysResponse> ListKeys(
      const v1::ListKeysRequest& request, Deadline deadline = {}) const;
  absl::StatusOr<v1::TopKeysResponse> TopKeys(const v1::TopKeysRequest& request,
                                              Deadline deadline = {}) const;
  absl::StatusOr<v1::ResetKeyResponse> ResetKey(std::string_view key,
                                                Deadline deadline = {}) const;
  absl::StatusOr<v1::SetOverrideResponse> SetOverride(
      std::string_view key, const v1::Override& value,
      Deadline deadline = {}) const;
  absl::StatusOr<v1::ClearOverrideResponse> ClearOverride(
      std::string_view key, Deadline deadline = {}) const;
  absl::StatusOr<v1::GetPoliciesResponse> GetPolicies(
      Deadline deadline = {}) const;
  absl::StatusOr<v1::ReloadPoliciesResponse> ReloadPolicies(
      Deadline deadline = {}) const;
  // FAILED_PRECONDITION from a single server.
  absl::StatusOr<v1::GetClusterResponse> GetCluster(
      Deadline deadline = {}) const;

 private:
  friend class Client;

  explicit AdminClient(std::shared_ptr<client_internal::Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<client_internal::Connection> connection_;
};

}  // namespace tokenbudget

#endif  // TOKENBUDGET_CLIENT_ADMIN_H_

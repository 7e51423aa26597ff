#ifndef SERVER_SERVICE_ADMIN_SERVICE_H_
#define SERVER_SERVICE_ADMIN_SERVICE_H_

#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "server/queue/dispatcher.h"
#include "server/queue/job.h"
#include "tokenbudget/v1/admin.pb.h"

namespace tokenbudget {

// AdminService, free of any transport, on the same terms as BudgetService.
class AdminService {
 public:
  // Reloads the config without blocking, then calls back with the result.
  using Reload = std::function<void(std::function<void(const absl::Status&)>)>;

  AdminService(Dispatcher& dispatcher, Reload reload)
      : dispatcher_(dispatcher), reload_(std::move(reload)) {}

  void Handle(const v1::InspectKeyRequest& request,
              v1::InspectKeyResponse& response, Caller& caller);
  void Handle(const v1::ListKeysRequest& request,
              v1::ListKeysResponse& response, Caller& caller);
  void Handle(const v1::TopKeysRequest& request, v1::TopKeysResponse& response,
              Caller& caller);
  void Handle(const v1::ResetKeyRequest& request,
              v1::ResetKeyResponse& response, Caller& caller);
  void Handle(const v1::SetOverrideRequest& request,
              v1::SetOverrideResponse& response, Caller& caller);
  void Handle(const v1::ClearOverrideRequest& request,
              v1::ClearOverrideResponse& response, Caller& caller);
  void Handle(const v1::GetPoliciesRequest& request,
              v1::GetPoliciesResponse& response, Caller& caller);
  void Handle(const v1::ReloadPoliciesRequest& request,
              v1::ReloadPoliciesResponse& response, Caller& caller);
  // A cluster's router answers this itself.
  static void Handle(const v1::GetClusterRequest& request,
                     v1::GetClusterResponse& response, Caller& caller);

 private:
  void Submit(Caller& caller, std::function<absl::Status(Turn&)> run);

  Dispatcher& dispatcher_;
  Reload reload_;
};

}  // namespace tokenbudget

#endif  // SERVER_SERVICE_ADMIN_SERVICE_H_

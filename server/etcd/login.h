#ifndef SERVER_ETCD_LOGIN_H_
#define SERVER_ETCD_LOGIN_H_

#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "server/etcd/members.h"
#include "server/etcd/options.h"
#include "server/etcd/transport.h"

namespace tokenbudget::etcd {

// Without the line ending that an editor adds.
absl::StatusOr<std::string> ReadPassword(const std::string& path);

// The token that etcd gives for a user and password. Thread-safe.
class Login {
 public:
  Login(const Options& options, Members& members)
      : user_(options.user),
        password_file_(options.password_file),
        members_(members) {}

  // Whether a new token could change this outcome.
  bool CouldCure(const absl::Status& status) const;

  // Empty until etcd has refused a call, so a user can be configured before
  // authentication is turned on.
  std::string token();

  // Logs in, unless another thread has replaced the `refused` token already.
  absl::Status Renew(const std::string& refused, Instant deadline);

  // As etcd::Send, with the token, which is renewed if etcd refuses it.
  absl::StatusOr<std::string> Send(Call call);

 private:
  const std::string user_;
  const std::string password_file_;
  Members& members_;
  std::timed_mutex renewing_;  // A login costs etcd a bcrypt hash.
  std::mutex mutex_;
  std::string token_;
};

}  // namespace tokenbudget::etcd

#endif  // SERVER_ETCD_LOGIN_H_

#include "server/etcd/login.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "etcd/rpc.pb.h"
#include "server/etcd/errors.h"

namespace tokenbudget::etcd {

absl::StatusOr<std::string> ReadPassword(const std::string& path) {
  std::ifstream file(path);
  if (!file) {
    return Invalid(absl::StrCat("cannot read ", path, ": ",
                                std::generic_category().message(errno)));
  }
  std::string line;
  std::getline(file, line);
  const absl::string_view password =
      absl::StripSuffix(absl::StripPrefix(line, "\xEF\xBB\xBF"), "\r");
  if (password.empty()) {
    return Invalid(absl::StrCat(path, " has no password on its first line"));
  }
  return std::string(password);
}

bool Login::CouldCure(const absl::Status& status) const {
  // etcd also denies permission to a client certificate that comes without a
  // token, and version 3.4 to a watch whose token has expired.
  return NeedsLogin(status) ||
         (absl::IsPermissionDenied(status) && !user_.empty());
}

std::string Login::token() {
  const std::lock_guard lock(mutex_);
  return token_;
}

absl::Status Login::Renew(const std::string& refused, Instant deadline) {
  if (user_.empty()) {
    return absl::UnauthenticatedError("etcd: a user and password are needed");
  }
  const std::unique_lock renewing(renewing_, deadline);
  if (!renewing) return absl::UnavailableError("etcd: no login in time");
  if (token() != refused) return absl::OkStatus();
  const absl::StatusOr<std::string> password = ReadPassword(password_file_);
  if (!password.ok()) return password.status();
  etcdserverpb::AuthenticateRequest request;
  request.set_name(user_);
  request.set_password(*password);
  const absl::StatusOr<std::string> reply =
      etcd::Send(members_, {.method = "/etcdserverpb.Auth/Authenticate",
                            .message = request.SerializeAsString(),
                            .deadline = deadline});
  etcdserverpb::AuthenticateResponse response;
  if (reply.ok()) {
    if (absl::Status parsed = Parse(*reply, response); !parsed.ok()) {
      return parsed;
    }
  } else if (!absl::StrContains(reply.status().message(), "is not enabled")) {
    return reply.status();
  }
  const std::lock_guard lock(mutex_);
  token_ = response.token();
  return absl::OkStatus();
}

absl::StatusOr<std::string> Login::Send(Call call) {
  // Each change to etcd's users or roles can void a token, even a new one.
  for (int logins_left = 2;; --logins_left) {
    call.token = token();
    absl::StatusOr<std::string> reply = etcd::Send(members_, call);
    const bool again = call.token.empty() ? CouldCure(reply.status())
                                          : NeedsLogin(reply.status());
    if (!again || logins_left == 0) return reply;
    if (absl::Status renewed = Renew(call.token, call.deadline);
        !renewed.ok()) {
      return renewed;
    }
  }
}

}  // namespace tokenbudget::etcd

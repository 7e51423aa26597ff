#include <algorithm>
#include <string>

#include "server/etcd/client.h"
#include "server/etcd/errors.h"
#include "server/etcd/login.h"
#include "server/etcd/members.h"
#include "server/etcd/transport.h"

namespace tokenbudget::etcd {
namespace {

Instant After(Duration wait) {
  return std::chrono::steady_clock::now() +
         std::min<Duration>(wait, std::chrono::years(100));
}

// One call of Client::Watch, over as many streams as it takes.
class Watcher {
 public:
  Watcher(const pb::WatchCreateRequest& request, Duration idle,
          Duration timeout, Client::Visitor visit)
      : idle_(idle), timeout_(timeout), visit_(visit) {
    *request_.mutable_create_request() = request;
  }

  absl::Status Run(Members& members, Login& login,
                   const std::stop_token& stop) {
    for (;;) {
      const Members::Choice choice = members.Preferred();
      const std::string token = login.token();
      absl::Status status = Follow(choice, token, stop);
      if (!visited_.ok()) return visited_;
      if (stop.stop_requested()) return absl::CancelledError("etcd: stopped");
      if (login.CouldCure(status)) {
        if (++refusals_ > 2) return status;
        absl::Status renewed = login.Renew(token, After(timeout_));
        if (!renewed.ok()) return renewed;
      } else if (!absl::IsUnavailable(status)) {
        return status;
      } else if (!choice.left.stop_requested()) {
        members.Failed(*choice.link);
        if (++failures_ > members.size()) return status;
      } else if (std::chrono::steady_clock::now() >= idle_at_) {
        return absl::DeadlineExceededError("etcd: no news");
      }
    }
  }

 private:
  // Reads one stream until it fails.
  absl::Status Follow(const Members::Choice& choice, const std::string& token,
                      const std::stop_token& stop) {
    const std::string& address = choice.link->address;
    Stream stream(*choice.link, {.method = "/etcdserverpb.Watch/Watch",
                                 .message = request_.SerializeAsString(),
                                 .deadline = {},
                                 .token = token});
    const auto cancel = [&stream] { stream.Cancel(); };
    const std::stop_callback on_stop(stop, cancel);
    const std::stop_callback on_leaving(choice.left, cancel);
    // A member confirms a watch at once, so silence before that is a fault.
    for (bool confirmed = false;; confirmed = true) {
      const absl::StatusOr<std::string> reply =
          stream.Read(confirmed ? idle_at_ : After(timeout_));
      if (!confirmed && absl::IsDeadlineExceeded(reply.status())) {
        return Translate(reply.status().code(), "no answer in time", address);
      }
      if (!reply.ok()) return reply.status();
      pb::WatchResponse response;
      absl::Status status = Parse(*reply, response);
      if (status.ok()) status = Take(response, address);
      if (!status.ok()) return status;
    }
  }

  absl::Status Take(pb::WatchResponse& response, const std::string& address) {
    if (response.compact_revision() != 0) {
      return absl::OutOfRangeError("etcd: the revision has been compacted");
    }
    if (response.canceled()) {
      return Translate(absl::StatusCode::kUnavailable, response.cancel_reason(),
                       address);
    }
    refusals_ = 0;
    pb::WatchCreateRequest& next = *request_.mutable_create_request();
    if (next.start_revision() == 0) {
      next.set_start_revision(response.header().revision() + 1);
    }
    if (response.events().empty()) return absl::OkStatus();
    next.set_start_revision(response.events().rbegin()->kv().mod_revision() +
                            1);
    visited_ = visit_(response);
    failures_ = 0;
    idle_at_ = After(idle_);
    return visited_;
  }

  const Duration idle_;
  const Duration timeout_;
  const Client::Visitor visit_;
  pb::WatchRequest request_;  // For the events not yet visited.
  Instant idle_at_ = After(idle_);
  absl::Status visited_;
  size_t failures_ = 0;  // Since the last event.
  int refusals_ = 0;     // Since a watch was last accepted.
};

}  // namespace

absl::Status Client::Watch(const pb::WatchCreateRequest& request, Duration idle,
                           const std::stop_token& stop, Visitor visit) {
  return Watcher(request, idle, timeout_, visit).Run(*members_, *login_, stop);
}

}  // namespace tokenbudget::etcd

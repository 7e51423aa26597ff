#ifndef SERVER_ETCD_TRANSPORT_H_
#define SERVER_ETCD_TRANSPORT_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/etcd/members.h"

namespace tokenbudget::etcd {

// A request as it goes on the wire.
struct Call {
  std::string method;
  std::string message;
  Instant deadline;
  bool repeatable = true;  // Whether it is harmless to apply it twice.
  std::string token = {};
};

// Returns the first answer from a member that has a leader, or UNAVAILABLE by
// the deadline. A repeatable call also goes to the next member whenever a
// quarter of its time passes in silence. Any other goes only over a connection
// that is up, and again only if it was turned away.
absl::StatusOr<std::string> Send(Members& members, const Call& call);

template <typename Message>
absl::Status Parse(const std::string& reply, Message& message) {
  return message.ParseFromString(reply)
             ? absl::OkStatus()
             : absl::UnavailableError("etcd: the reply is malformed");
}

// The replies to one request. Errors are as Translate gives them.
class Stream {
 public:
  // The call's deadline is not used.
  Stream(const Link& link, const Call& call);
  ~Stream();

  // The next reply. After an error, or DEADLINE_EXCEEDED if none has come by
  // `deadline`, it must not be called again.
  absl::StatusOr<std::string> Read(Instant deadline);
  // Makes Read fail. Any thread may call it.
  void Cancel();

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace tokenbudget::etcd

#endif  // SERVER_ETCD_TRANSPORT_H_

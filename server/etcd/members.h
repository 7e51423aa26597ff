#ifndef SERVER_ETCD_MEMBERS_H_
#define SERVER_ETCD_MEMBERS_H_

#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/lib/credentials.h"
#include "server/etcd/endpoints.h"
#include "server/etcd/options.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace tokenbudget::etcd {

using Instant = std::chrono::steady_clock::time_point;

// A channel to one member. It connects when first used.
struct Link {
  size_t member = 0;
  std::string address;
  std::shared_ptr<grpc::Channel> channel;
  Instant made;
};

// A link to each of etcd's members, and which of them is tried first. It is
// thread-safe, and never waits for the network.
class Members {
 public:
  struct Choice {
    std::shared_ptr<const Link> link;
    std::stop_token left;  // Stopped once another link is preferred.
  };

  static absl::StatusOr<std::unique_ptr<Members>> Create(
      const Options& options);

  // For Create.
  Members(Options options, Endpoints endpoints);

  size_t size() const { return endpoints_.addresses.size(); }
  Choice Preferred();
  std::shared_ptr<const Link> Get(size_t member);

  void Prefer(const Link& link);
  // Moves on to the next member if this one was preferred. Unless the link is
  // new it is replaced, which looks up the name and reads the TLS files again,
  // and lets a load balancer pick another member.
  void Failed(const Link& link);

 private:
  absl::Status LoadTls();
  std::shared_ptr<const Link> Connect(size_t member) const;
  void MoveTo(size_t member);

  const Options options_;
  const Endpoints endpoints_;
  std::mutex mutex_;
  client_internal::Credentials tls_;
  std::vector<std::shared_ptr<const Link>> links_;
  size_t preferred_ = 0;
  std::stop_source left_;
};

}  // namespace tokenbudget::etcd

#endif  // SERVER_ETCD_MEMBERS_H_

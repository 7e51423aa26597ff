#include "server/etcd/members.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "server/etcd/errors.h"

namespace tokenbudget::etcd {

absl::StatusOr<std::unique_ptr<Members>> Members::Create(
    const Options& options) {
  absl::StatusOr<Endpoints> endpoints = ParseEndpoints(options);
  if (!endpoints.ok()) return endpoints.status();
  auto members = std::make_unique<Members>(options, *std::move(endpoints));
  if (const absl::Status loaded = members->LoadTls(); !loaded.ok()) {
    return Invalid(std::string(loaded.message()));
  }
  for (size_t member = 0; member < members->size(); ++member) {
    members->links_.push_back(members->Connect(member));
  }
  return members;
}

Members::Members(Options options, Endpoints endpoints)
    : options_(std::move(options)), endpoints_(std::move(endpoints)) {}

Members::Choice Members::Preferred() {
  const std::lock_guard lock(mutex_);
  return {links_[preferred_], left_.get_token()};
}

std::shared_ptr<const Link> Members::Get(size_t member) {
  const std::lock_guard lock(mutex_);
  return links_[member];
}

void Members::Prefer(const Link& link) {
  const std::lock_guard lock(mutex_);
  if (link.member != preferred_) MoveTo(link.member);
}

void Members::Failed(const Link& link) {
  const std::lock_guard lock(mutex_);
  if (links_[link.member].get() != &link) return;  // Dealt with already.
  if (std::chrono::steady_clock::now() - link.made >= options_.timeout) {
    // Files caught halfway through a rotation leave the old ones in use.
    LoadTls().IgnoreError();
    links_[link.member] = Connect(link.member);
  }
  if (link.member == preferred_) MoveTo((preferred_ + 1) % size());
}

void Members::MoveTo(size_t member) {
  preferred_ = member;
  std::exchange(left_, {}).request_stop();
}

absl::Status Members::LoadTls() {
  ClientOptions files;
  ClientTls& tls = files.tls.emplace();
  tls.ca_file = options_.ca_file;
  tls.cert_file = options_.cert_file;
  tls.key_file = options_.key_file;
  auto loaded = client_internal::LoadCredentials(files);
  if (loaded.ok()) tls_ = *loaded;
  return loaded.status();
}

std::shared_ptr<const Link> Members::Connect(size_t member) const {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  // etcd hangs up on a client that pings more often than every 5 s, or at all
  // while it has no call open.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // A replaced link must not share the connection of the one that failed.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A watch that is behind gets up to a thousand revisions in one message.
  arguments.SetMaxReceiveMessageSize(-1);
  const auto credentials =
      endpoints_.tls ? grpc::SslCredentials({.pem_root_certs = tls_.ca_pem,
                                             .pem_private_key = tls_.key_pem,
                                             .pem_cert_chain = tls_.cert_pem})
                     : grpc::InsecureChannelCredentials();
  const std::string& address = endpoints_.addresses[member];
  return std::make_shared<const Link>(
      Link{.member = member,
           .address = address,
           .channel = grpc::CreateCustomChannel(
               absl::StrCat("dns:///", address), credentials, arguments),
           .made = std::chrono::steady_clock::now()});
}

}  // namespace tokenbudget::etcd

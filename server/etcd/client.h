#ifndef SERVER_ETCD_CLIENT_H_
#define SERVER_ETCD_CLIENT_H_

#include <cstdint>
#include <memory>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "etcd/rpc.pb.h"
#include "server/etcd/options.h"

namespace tokenbudget::etcd {

namespace pb = ::etcdserverpb;

class Login;
class Members;

// A client of etcd 3.4 or later. It is thread-safe, and each call blocks for at
// most the timeout. It talks to one member, and moves to another when that one
// is dead, silent or without a leader.
//
// Errors start with "etcd: ". Those that waiting cannot cure are
// UNAUTHENTICATED, PERMISSION_DENIED and INVALID_ARGUMENT. A full etcd is
// RESOURCE_EXHAUSTED. No leader, no connection and a timeout are UNAVAILABLE,
// after which a write may have been applied, or may yet be.
class Client {
 public:
  using Visitor = absl::FunctionRef<absl::Status(pb::WatchResponse&)>;

  // Checks the endpoints and the files, and does not connect.
  static absl::StatusOr<std::unique_ptr<Client>> Create(const Options& options);

  // For Create.
  Client(const Options& options, std::unique_ptr<Members> members);
  ~Client();

  // One that writes is never sent twice unless etcd certainly refused it.
  absl::StatusOr<pb::TxnResponse> Txn(const pb::TxnRequest& request);
  // OUT_OF_RANGE if the revision asked for is compacted.
  absl::StatusOr<pb::RangeResponse> Range(const pb::RangeRequest& request);
  // OK if it is compacted already. With authentication, etcd allows it only to
  // the root role from 3.5.28 and 3.6.9 on.
  absl::Status Compact(int64_t revision);

  // Moves to the member that leads, if it is among the endpoints, which saves
  // each write a hop. Call it now and then.
  void PreferLeader();

  // `ttl` is rounded up to whole seconds, and by etcd to its own minimum.
  absl::StatusOr<int64_t> GrantLease(Duration ttl);
  // NOT_FOUND once the lease has expired. A silent member costs a quarter of
  // `timeout`.
  absl::Status KeepAlive(int64_t lease, Duration timeout);
  // OK if it is gone already.
  absl::Status Revoke(int64_t lease);

  // Passes each response that has events to `visit`, with none lost or repeated
  // when it moves to another member. It never returns OK: CANCELLED after
  // `stop`, DEADLINE_EXCEEDED after `idle` with no event, OUT_OF_RANGE if the
  // next revision is compacted, else visit's error or etcd's. A member that
  // falls silent is left as soon as another call notices.
  absl::Status Watch(const pb::WatchCreateRequest& request, Duration idle,
                     const std::stop_token& stop, Visitor visit);

 private:
  const Duration timeout_;
  const std::unique_ptr<Members> members_;
  const std::unique_ptr<Login> login_;
};

}  // namespace tokenbudget::etcd

#endif  // SERVER_ETCD_CLIENT_H_

#include "server/etcd/client.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "server/etcd/errors.h"
#include "server/etcd/login.h"
#include "server/etcd/members.h"
#include "server/etcd/transport.h"

namespace tokenbudget::etcd {
namespace {

Call MakeCall(const char* method, const google::protobuf::MessageLite& request,
              Duration timeout) {
  return {.method = method,
          .message = request.SerializeAsString(),
          .deadline = std::chrono::steady_clock::now() + timeout};
}

template <typename Response>
absl::StatusOr<Response> Ask(Login& login, Call call) {
  const absl::StatusOr<std::string> reply = login.Send(std::move(call));
  if (!reply.ok()) return reply.status();
  Response response;
  if (absl::Status parsed = Parse(*reply, response); !parsed.ok()) {
    return parsed;
  }
  return response;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Create(const Options& options) {
  if (options.user.empty() != options.password_file.empty()) {
    return Invalid("a user and a password file go together");
  }
  if (!options.user.empty()) {
    const auto password = ReadPassword(options.password_file);
    if (!password.ok()) return password.status();
  }
  auto members = Members::Create(options);
  if (!members.ok()) return members.status();
  return std::make_unique<Client>(options, *std::move(members));
}

Client::Client(const Options& options, std::unique_ptr<Members> members)
    : timeout_(options.timeout),
      members_(std::move(members)),
      login_(std::make_unique<Login>(options, *members_)) {}

Client::~Client() = default;

absl::StatusOr<pb::TxnResponse> Client::Txn(const pb::TxnRequest& request) {
  Call call = MakeCall("/etcdserverpb.KV/Txn", request, timeout_);
  const auto reads = &pb::RequestOp::has_request_range;
  call.repeatable = std::ranges::all_of(request.success(), reads) &&
                    std::ranges::all_of(request.failure(), reads);
  return Ask<pb::TxnResponse>(*login_, std::move(call));
}

absl::StatusOr<pb::RangeResponse> Client::Range(
    const pb::RangeRequest& request) {
  return Ask<pb::RangeResponse>(
      *login_, MakeCall("/etcdserverpb.KV/Range", request, timeout_));
}

absl::Status Client::Compact(int64_t revision) {
  pb::CompactionRequest request;
  request.set_revision(revision);
  const absl::Status status =
      login_->Send(MakeCall("/etcdserverpb.KV/Compact", request, timeout_))
          .status();
  return absl::StrContains(status.message(), "has been compacted")
             ? absl::OkStatus()
             : status;
}

void Client::PreferLeader() {
  if (members_->size() == 1) return;
  const size_t first = members_->Preferred().link->member;
  for (size_t i = 0; i < members_->size(); ++i) {
    const auto link = members_->Get((first + i) % members_->size());
    Call call = MakeCall("/etcdserverpb.Maintenance/Status",
                         pb::StatusRequest(), timeout_ / 4);
    call.token = login_->token();
    const absl::StatusOr<std::string> reply =
        Stream(*link, call).Read(call.deadline);
    pb::StatusResponse status;
    if (reply.ok() && Parse(*reply, status).ok() &&
        status.leader() == status.header().member_id()) {
      return members_->Prefer(*link);
    }
  }
}

absl::StatusOr<int64_t> Client::GrantLease(Duration ttl) {
  pb::LeaseGrantRequest request;
  request.set_ttl(std::chrono::ceil<std::chrono::seconds>(ttl).count());
  // If it is applied twice, the spare lease just expires.
  const auto response = Ask<pb::LeaseGrantResponse>(
      *login_, MakeCall("/etcdserverpb.Lease/LeaseGrant", request, timeout_));
  if (!response.ok()) return response.status();
  return response->id();
}

absl::Status Client::KeepAlive(int64_t lease, Duration timeout) {
  pb::LeaseKeepAliveRequest request;
  request.set_id(lease);
  // On the wire, a stream of one message each way is a unary call.
  const auto response = Ask<pb::LeaseKeepAliveResponse>(
      *login_,
      MakeCall("/etcdserverpb.Lease/LeaseKeepAlive", request, timeout));
  if (!response.ok()) return response.status();
  return response->ttl() > 0
             ? absl::OkStatus()
             : absl::NotFoundError("etcd: the lease has expired");
}

absl::Status Client::Revoke(int64_t lease) {
  pb::LeaseRevokeRequest request;
  request.set_id(lease);
  const absl::Status status =
      login_
          ->Send(MakeCall("/etcdserverpb.Lease/LeaseRevoke", request, timeout_))
          .status();
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

}  // namespace tokenbudget::etcd

#include "server/cluster/routing/peer_service.h"

#include <grpcpp/grpcpp.h>
#include <openssl/crypto.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "node/peer.grpc.pb.h"
#include "server/cluster/routing/link.h"
#include "server/queue/batch_thread.h"
#include "server/queue/handoff.h"

namespace tokenbudget::cluster {
namespace {

using Stream = grpc::ServerReaderWriter<node::Replies, node::Calls>;

constexpr size_t kReplyBytes = 1 << 20;

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final.
struct Inbound;

// What a stream's calls share. The last of them may outlive its handler.
struct Session {
  // Says that a call is answered, or that no more will be read.
  void Leave() {
    if (--users == 0) answered.Close();
  }

  Handoff<std::unique_ptr<Inbound>> answered;
  std::atomic<size_t> users = 1;
  std::atomic<bool> ended = false;
};

struct Inbound final : Caller {
  bool Gone() const override { return gone || session->ended; }
  Routing routing() const override { return where; }
  void Reply(const absl::Status& outcome) override {
    std::unique_ptr<Inbound> self(this);
    status = outcome;
    const std::shared_ptr<Session> kept = std::move(session);
    kept->answered.Push(self);
    kept->Leave();
  }

  std::shared_ptr<Session> session;
  uint64_t id = 0;
  Routing where;
  bool gone = false;
  std::unique_ptr<Message> request;
  std::unique_ptr<Message> response;
  absl::Status status;
};

void WriteReplies(Session& session, Stream& stream) {
  BecomeBatchThread("peer replies");
  node::Replies replies;
  stream.Write(replies);
  std::vector<std::unique_ptr<Inbound>> calls;
  while (session.answered.TakeAll(calls, std::chrono::hours(1))) {
    size_t bytes = 0;
    for (const std::unique_ptr<Inbound>& call : calls) {
      node::Replies::Reply& reply = *replies.add_replies();
      reply.set_id(call->id);
      reply.set_code(call->status.raw_code());
      if (call->status.ok()) {
        call->response->SerializeToString(reply.mutable_response());
      } else {
        reply.set_error(std::string(call->status.message()));
      }
      bytes += reply.response().size();
      if (bytes < kReplyBytes && call != calls.back()) continue;
      stream.Write(replies);
      replies.Clear();
      bytes = 0;
    }
    calls.clear();
  }
}

class PeerService final : public node::PeerService::Service {
 public:
  PeerService(const LocalServices& local, uint32_t partitions,
              std::string token)
      : local_(local), partitions_(partitions), token_(std::move(token)) {}

  grpc::Status Forward(grpc::ServerContext* context, Stream* stream) override {
    if (!IsPeer(*context)) {
      return {grpc::UNAUTHENTICATED, "only this cluster's nodes may call this"};
    }
    const auto session = std::make_shared<Session>();
    const std::jthread writer([&] { WriteReplies(*session, *stream); });
    std::string request;
    for (node::Calls calls; stream->Read(&calls);) {
      for (const node::Calls::Call& call : calls.calls()) {
        request.append(call.request());
        if (call.continues()) continue;
        Serve(call, request, session);
        request.clear();
      }
    }
    session->ended = true;
    session->Leave();
    return grpc::Status::OK;
  }

 private:
  bool IsPeer(const grpc::ServerContext& context) const {
    const auto shown = context.client_metadata().find(kPeerTokenHeader);
    return shown != context.client_metadata().end() &&
           shown->second.size() == token_.size() &&
           CRYPTO_memcmp(shown->second.data(), token_.data(), token_.size()) ==
               0;
  }

  void Serve(const node::Calls::Call& call, const std::string& request,
             const std::shared_ptr<Session>& session) const {
    ++session->users;
    Inbound& inbound = *std::make_unique<Inbound>().release();
    inbound.session = session;
    inbound.id = call.id();
    inbound.gone = call.gone();
    inbound.where = {call.has_partition() ? call.partition() : kNoPartition,
                     std::chrono::microseconds(call.waited_us())};
    if (call.procedure() >= Procedures().size() ||
        call.partition() >= partitions_) {
      return inbound.Reply(
          absl::UnimplementedError("the owning node does not know this call"));
    }
    const Procedure& procedure = Procedures()[call.procedure()];
    inbound.request.reset(procedure.request.New());
    inbound.response.reset(procedure.response.New());
    if (!inbound.request->ParseFromString(request)) {
      return inbound.Reply(absl::InternalError("a node's call is malformed"));
    }
    procedure.serve(local_, *inbound.request, *inbound.response, inbound);
  }

  const LocalServices local_;
  const uint32_t partitions_;
  const std::string token_;
};

}  // namespace

std::shared_ptr<grpc::Service> NewPeerService(const LocalServices& local,
                                              uint32_t partitions,
                                              std::string token) {
  return std::make_shared<PeerService>(local, partitions, std::move(token));
}

}  // namespace tokenbudget::cluster

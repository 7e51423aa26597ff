#include "server/cluster/routing/link.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "node/peer.grpc.pb.h"
#include "server/cluster/complaint.h"
#include "server/queue/batch_thread.h"
#include "server/queue/handoff.h"

namespace tokenbudget::cluster {
namespace {

// Two of these fit in the largest message that the main port takes.
constexpr size_t kPieceBytes = 1 << 20;
constexpr size_t kCallOverheadBytes = 64;
constexpr Duration kIdle = std::chrono::milliseconds(250);

using Stream = grpc::ClientReaderWriter<node::Calls, node::Replies>;

std::shared_ptr<grpc::Channel> Dial(const std::string& address,
                                    const PeerTls& peer_tls) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // gRPC takes this as the time that a connection gets to come up.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // For a peer that keeps its lease but is cut off from this node.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 2000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  auto credentials = grpc::InsecureChannelCredentials();
  if (!peer_tls.ca_file.empty()) {
    if (!peer_tls.name.empty())
      arguments.SetSslTargetNameOverride(peer_tls.name);
    namespace tls = grpc::experimental;
    tls::TlsChannelCredentialsOptions options;
    options.set_certificate_provider(
        std::make_shared<tls::FileWatcherCertificateProvider>(
            peer_tls.ca_file, /*refresh_interval_sec=*/10));
    options.watch_root_certs();
    credentials = tls::TlsCredentials(options);
  }
  return grpc::CreateCustomChannel("dns:///" + address, credentials, arguments);
}

// The calls of one stream that await their replies.
class Pending {
 public:
  // Returns its id.
  uint64_t Add(Parcel& parcel) {
    const std::scoped_lock lock(mutex_);
    parcels_[++last_id_] = &parcel;
    return last_id_;
  }
  void Answer(const node::Replies::Reply& reply) {
    std::unique_lock lock(mutex_);
    const auto found = parcels_.extract(reply.id());
    lock.unlock();
    if (found.empty()) return;
    Parcel& parcel = *found.mapped();
    if (!parcel.response.ParseFromString(reply.response())) {
      return parcel.Lost(absl::InternalError("a node's reply is malformed"));
    }
    parcel.Reply({static_cast<absl::StatusCode>(reply.code()), reply.error()});
  }
  // No other thread may be using it.
  void Lose(const absl::Status& cause) {
    for (const auto& [id, parcel] : parcels_) parcel->Lost(cause);
  }

 private:
  std::mutex mutex_;
  uint64_t last_id_ = 0;
  absl::flat_hash_map<uint64_t, Parcel*> parcels_;
};

// A failed write shows as the end of the replies.
void Write(const std::vector<Parcel*>& parcels, Pending& pending,
           node::Calls& calls, Stream& stream) {
  size_t bytes = 0;
  const auto flush = [&] {
    if (std::exchange(bytes, 0) > 0) stream.Write(calls);
    calls.Clear();
  };
  std::string request;
  for (Parcel* parcel : parcels) {
    parcel->request.SerializeToString(&request);
    size_t sent = 0;
    for (; request.size() - sent > kPieceBytes; sent += kPieceBytes) {
      node::Calls::Call& piece = *calls.add_calls();
      piece.mutable_request()->assign(request, sent, kPieceBytes);
      piece.set_continues(true);
      bytes += kPieceBytes;
      flush();
    }
    node::Calls::Call& call = *calls.add_calls();
    call.mutable_request()->assign(request, sent);
    const Routing routing = parcel->routing();
    call.set_procedure(
        static_cast<uint32_t>(&parcel->procedure - Procedures().data()));
    if (routing.partition != kNoPartition)
      call.set_partition(routing.partition);
    call.set_waited_us(static_cast<uint32_t>(routing.waited.count() / 1000));
    call.set_gone(parcel->Gone());
    call.set_id(pending.Add(*parcel));
    bytes += call.request().size() + kCallOverheadBytes;
    if (bytes >= kPieceBytes) flush();
  }
  flush();
}

class StreamLink final : public Link {
 public:
  StreamLink(const node::Member& peer, const PeerTls& peer_tls)
      : address_(peer.address()),
        token_(peer.token()),
        stub_(node::PeerService::NewStub(Dial(address_, peer_tls))),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}
  ~StreamLink() override {
    thread_.request_stop();
    outbox_.Close();
    thread_.join();
  }

  void Send(Parcel& parcel) override {
    Parcel* item = &parcel;
    outbox_.Push(item);
  }
  bool was_connected() const override { return was_connected_; }
  absl::Status status() const override {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

 private:
  void SetStatus(absl::Status status) {
    const std::scoped_lock lock(mutex_);
    status_ = std::move(status);
  }

  void Run(const std::stop_token& stop) {
    BecomeBatchThread("link");
    Complaint complaint("cannot forward calls");
    std::vector<Parcel*> unsent;
    do {
      const absl::Status end = Converse(unsent, stop);
      SetStatus(end);
      outbox_.TakeAll(unsent, Duration::zero());
      if (!unsent.empty() && !stop.stop_requested()) complaint.Check(end);
      for (Parcel* parcel : std::exchange(unsent, {})) {
        parcel->Unsent(end);
      }
    } while (outbox_.TakeAll(unsent, kIdle));
  }

  // Runs one stream to its end. What it takes and does not send is left in
  // `unsent`.
  absl::Status Converse(std::vector<Parcel*>& unsent,
                        const std::stop_token& stop) {
    grpc::ClientContext context;
    context.AddMetadata(kPeerTokenHeader, token_);
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    const std::unique_ptr<Stream> stream = stub_->Forward(&context);
    Pending pending;
    if (node::Replies replies; stream->Read(&replies)) {
      SetStatus(absl::OkStatus());
      was_connected_ = true;
      std::atomic<bool> open = true;
      const std::jthread reader([&] {
        BecomeBatchThread("link replies");
        while (stream->Read(&replies)) {
          for (const auto& reply : replies.replies()) pending.Answer(reply);
        }
        open = false;
      });
      node::Calls calls;
      while (
          outbox_.TakeAll(unsent, unsent.empty() ? kIdle : Duration::zero()) &&
          open) {
        Write(unsent, pending, calls, *stream);
        unsent.clear();
      }
    }
    absl::Status end = absl::UnavailableError(
        absl::StrCat("no connection to the node at ", address_, ": ",
                     stream->Finish().error_message()));
    pending.Lose(absl::UnavailableError(
        absl::StrCat(end.message(), "; the call may have been applied")));
    return end;
  }

  const std::string address_;
  const std::string token_;
  const std::unique_ptr<node::PeerService::Stub> stub_;
  Handoff<Parcel*> outbox_;
  std::atomic<bool> was_connected_ = false;
  mutable std::mutex mutex_;
  absl::Status status_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Link> Link::To(const node::Member& peer,
                               const PeerTls& peer_tls) {
  return std::make_unique<StreamLink>(peer, peer_tls);
}

}  // namespace tokenbudget::cluster

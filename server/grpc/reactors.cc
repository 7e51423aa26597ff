#include "server/grpc/reactors.h"

#include <google/protobuf/arena.h>
#include <grpcpp/security/auth_context.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace tokenbudget {
namespace {

// Keeps a few batches under way, so that one is decided while another is
// synced, and writes their answers in order. It reads no further while all of
// them wait to be written.
class StreamReactor final
    : public grpc::ServerBidiReactor<v1::BatchRequest, v1::BatchResponse> {
 public:
  StreamReactor(const grpc::CallbackServerContext& context,
                const Services& services, StreamMemory& memory)
      : context_(context),
        services_(services),
        memory_(memory),
        failure_(CheckCaller()) {
    for (Slot& slot : slots_) slot.stream = this;
    Advance(std::unique_lock(mutex_));
  }

 private:
  static constexpr uint64_t kSlots = 4;

  struct Slot final : Caller {
    bool Gone() const override { return IsGone(stream->context_); }
    void Reply(const absl::Status& status) override {
      std::unique_lock lock(stream->mutex_);
      result = status;
      Recount();
      stream->closed_ |= !status.ok();
      stream->Advance(std::move(lock));
    }

    // The arena does not count the text of strings.
    void Recount() {
      const size_t now = arena.SpaceAllocated() + text_bytes;
      stream->memory_.held += now - std::exchange(bytes, now);
    }

    StreamReactor* stream = nullptr;
    size_t text_bytes = 0;
    size_t bytes = 0;
    google::protobuf::Arena arena;
    v1::BatchRequest* request = nullptr;
    v1::BatchResponse* response = nullptr;
    std::optional<absl::Status> result;
  };

  absl::Status CheckCaller() const {
    return CheckAccess(services_.access, Access::Scope::kBudget, context_);
  }

  absl::Status Admit(Slot& slot) {
    // Those who send little are not made to pay for those who hold much.
    constexpr size_t kAlwaysAdmitted = size_t{32} << 10;
    slot.text_bytes = slot.request->ByteSizeLong();
    slot.Recount();
    if (memory_.held > memory_.limit && slot.bytes > kAlwaysAdmitted) {
      return absl::UnavailableError("the server's buffers are full");
    }
    return CheckCaller();  // A stream may outlive the token that opened it.
  }

  void OnReadDone(bool ok) override {
    std::unique_lock lock(mutex_);
    if (ok && failure_.ok()) {
      Slot& slot = slots_[read_++ % kSlots];
      // `reading_` stays set meanwhile, which keeps submissions in order.
      lock.unlock();
      if (const absl::Status refusal = Admit(slot); !refusal.ok()) {
        slot.Reply(refusal);
      } else {
        services_.Call(services_.budget, *slot.request, *slot.response, slot);
      }
      lock.lock();
    }
    reading_ = false;
    closed_ |= !ok;
    Advance(std::move(lock));
  }

  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    writing_ = false;
    Retire(ok ? absl::OkStatus() : absl::CancelledError());
    Advance(std::move(lock));
  }

  void OnDone() override { std::default_delete<StreamReactor>()(this); }

  // Frees the oldest slot.
  void Retire(const absl::Status& status) {
    failure_.Update(status);
    Slot& slot = slots_[written_++ % kSlots];
    slot.result.reset();
    slot.arena.Reset();
    memory_.held -= std::exchange(slot.bytes, 0);
  }

  // Starts whatever can start. After Finish the reactor may be deleted at any
  // moment, so that waits until no slot is with the ledger or being written.
  void Advance(std::unique_lock<std::mutex> lock) {
    Slot* to_write = nullptr;
    while (!writing_ && written_ < read_ && slots_[written_ % kSlots].result) {
      Slot& oldest = slots_[written_ % kSlots];
      if (failure_.ok() && oldest.result->ok()) {
        writing_ = true;
        to_write = &oldest;
      } else {
        Retire(*oldest.result);
      }
    }
    const bool open = !closed_ && failure_.ok();
    Slot* to_read = nullptr;
    if (open && !reading_ && read_ - written_ < kSlots) {
      reading_ = true;
      to_read = &slots_[read_ % kSlots];
      to_read->request =
          v1::BatchRequest::default_instance().New(&to_read->arena);
      to_read->response =
          v1::BatchResponse::default_instance().New(&to_read->arena);
    }
    // Under the lock, so that no other thread can finish the call first. gRPC
    // never runs a reaction inside the call that starts its operation.
    if (to_read != nullptr) StartRead(to_read->request);
    const bool finish =
        !open && written_ == read_ && !std::exchange(finished_, true);
    const grpc::Status status = finish ? ToGrpc(failure_) : grpc::Status::OK;
    lock.unlock();
    if (to_write != nullptr) StartWrite(to_write->response);
    if (finish) Finish(status);
  }

  const grpc::CallbackServerContext& context_;
  const Services& services_;
  StreamMemory& memory_;
  std::mutex mutex_;  // Guards the rest.
  std::array<Slot, kSlots> slots_;
  uint64_t read_ = 0;
  uint64_t written_ = 0;
  bool reading_ = false;
  bool writing_ = false;
  bool closed_ = false;  // No more is to be read.
  bool finished_ = false;
  absl::Status failure_;
};

}  // namespace

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message())};
}

absl::Status CheckAccess(const Access& access, Access::Scope scope,
                         const grpc::CallbackServerContext& context) {
  Credentials credentials;
  const auto& metadata = context.client_metadata();
  if (const auto found = metadata.find("authorization");
      found != metadata.end()) {
    credentials.authorization = {found->second.data(), found->second.size()};
  }
  // The handshake has verified whatever certificate the client showed.
  credentials.has_verified_certificate =
      !access.options().tls_client_ca.empty() &&
      !context.auth_context()->FindPropertyValues("x509_pem_cert").empty();
  return access.Check(scope, credentials);
}

bool IsGone(const grpc::CallbackServerContext& context) {
  // gRPC's own timer may not have fired yet.
  return context.IsCancelled() ||
         context.deadline() <= std::chrono::system_clock::now();
}

grpc::ServerBidiReactor<v1::BatchRequest, v1::BatchResponse>* NewStreamReactor(
    const grpc::CallbackServerContext& context, const Services& services,
    StreamMemory& memory) {
  return std::make_unique<StreamReactor>(context, services, memory).release();
}

}  // namespace tokenbudget

#include "server/etcd/transport.h"

#include <algorithm>
#include <list>
#include <utility>
#include <vector>

#include "grpc/support/time.h"
#include "grpcpp/channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "server/etcd/errors.h"

namespace tokenbudget::etcd {
namespace {

// Between rounds in which every member has failed.
constexpr auto kPause = std::chrono::milliseconds(20);

Instant Now() { return std::chrono::steady_clock::now(); }

// gRPC's conversion from std::chrono goes by the wall clock, which can jump.
gpr_timespec ToGrpc(Instant instant) {
  return gpr_time_add(
      gpr_now(GPR_CLOCK_MONOTONIC),
      gpr_time_from_nanos(Duration(instant - Now()).count(), GPR_TIMESPAN));
}

grpc::ByteBuffer ToBuffer(const std::string& message) {
  const grpc::Slice slice(message);
  return {&slice, 1};
}

std::string ToString(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string text;
  if (!buffer.Dump(&slices).ok()) return text;
  text.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices) {
    text.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return text;
}

absl::Status ToStatus(const grpc::Status& status, const Link& link) {
  return Translate(static_cast<absl::StatusCode>(status.error_code()),
                   status.error_message(), link.address);
}

void AddMetadata(const Call& call, grpc::ClientContext& context) {
  // A member with no leader then refuses at once, and ends its watches.
  context.AddMetadata("hasleader", "true");
  if (!call.token.empty()) context.AddMetadata("token", call.token);
}

// The tag of the next operation to finish, or null at the deadline.
void* Await(grpc::CompletionQueue& queue, Instant deadline, bool& ok) {
  void* tag = nullptr;
  return queue.AsyncNext(&tag, &ok, ToGrpc(deadline)) ==
                 grpc::CompletionQueue::GOT_EVENT
             ? tag
             : nullptr;
}

void Drain(grpc::CompletionQueue& queue) {
  queue.Shutdown();
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) {
  }
}

// The attempts at one call, at most one at a time on each member.
class Race {
 public:
  Race(Members& members, const Call& call)
      : members_(members),
        call_(call),
        patience_((call.deadline - Now()) / 4),
        first_(members.Preferred().link->member) {}

  ~Race() {
    for (Attempt& attempt : attempts_) attempt.context.TryCancel();
    Drain(queue_);
  }

  absl::StatusOr<std::string> Run() {
    while (Now() < call_.deadline) {
      if (Now() >= next_start_) StartNext();
      bool ok = false;
      const void* tag =
          Await(queue_, std::min(next_start_, call_.deadline), ok);
      if (tag == nullptr) continue;
      const auto done = std::ranges::find(
          attempts_, tag, [](const Attempt& a) -> const void* { return &a; });
      absl::Status status = ToStatus(done->status, *done->link);
      if (!absl::IsUnavailable(status)) return Finish(done, status);
      Fail(*done->link, status);
      attempts_.erase(done);
      if (!call_.repeatable && !IsTurnedAway(status)) return status;
    }
    for (const Attempt& attempt : attempts_) {
      Fail(*attempt.link, Unavailable("no answer in time", *attempt.link));
    }
    return error_;
  }

 private:
  struct Attempt {
    std::shared_ptr<const Link> link;
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
    grpc::ByteBuffer reply;
    grpc::Status status;
  };

  static absl::Status Unavailable(const std::string& why, const Link& link) {
    return Translate(absl::StatusCode::kUnavailable, why, link.address);
  }

  void StartNext() {
    const auto link = members_.Get((first_ + turns_++) % members_.size());
    const auto member = [](const Attempt& a) { return a.link->member; };
    if (std::ranges::count(attempts_, link->member, member) > 0) {
      next_start_ = Now() + kPause;
      return;
    }
    // gRPC does not say whether a call that failed had left this machine.
    if (!call_.repeatable &&
        link->channel->GetState(true) != GRPC_CHANNEL_READY) {
      Fail(*link, Unavailable("not connected", *link));
      return;
    }
    Attempt& attempt = attempts_.emplace_back();
    attempt.link = link;
    AddMetadata(call_, attempt.context);
    attempt.context.set_deadline(ToGrpc(call_.deadline));
    attempt.reader = grpc::GenericStub(link->channel)
                         .PrepareUnaryCall(&attempt.context, call_.method,
                                           ToBuffer(call_.message), &queue_);
    attempt.reader->StartCall();
    attempt.reader->Finish(&attempt.reply, &attempt.status, &attempt);
    next_start_ = call_.repeatable ? Now() + patience_ : call_.deadline;
  }

  void Fail(const Link& link, const absl::Status& status) {
    members_.Failed(link);
    // That the last attempt ran out of time says less than an earlier error.
    if (!failed_ || call_.deadline - Now() > kPause) error_ = status;
    failed_ = true;
    next_start_ = Now();
    if (turns_ % members_.size() == 0) next_start_ += kPause;
  }

  absl::StatusOr<std::string> Finish(std::list<Attempt>::iterator winner,
                                     const absl::Status& status) {
    for (auto slow = attempts_.begin(); slow != winner; ++slow) {
      members_.Failed(*slow->link);
    }
    if (turns_ > 1) members_.Prefer(*winner->link);
    absl::StatusOr<std::string> result = ToString(winner->reply);
    if (!status.ok()) result = status;
    attempts_.erase(winner);
    return result;
  }

  Members& members_;
  const Call& call_;
  const Duration patience_;
  const size_t first_;
  size_t turns_ = 0;
  Instant next_start_;
  bool failed_ = false;
  absl::Status error_ = absl::UnavailableError("etcd: no time was left");
  grpc::CompletionQueue queue_;
  std::list<Attempt> attempts_;  // Those under way, oldest first.
};

}  // namespace

absl::StatusOr<std::string> Send(Members& members, const Call& call) {
  return Race(members, call).Run();
}

// One operation is under way at a time.
struct Stream::State {
  State(const Link& to, const Call& call)
      : link(to), request(ToBuffer(call.message)) {}

  // Whether the operation succeeded. At the deadline the call is cancelled.
  bool Complete(Instant deadline) {
    bool ok = false;
    if (Await(queue, deadline, ok) != nullptr) return ok;
    late = true;
    context.TryCancel();
    void* tag = nullptr;
    queue.Next(&tag, &ok);
    return false;
  }

  const Link& link;
  grpc::ByteBuffer request;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call;
  bool started = false;
  bool late = false;
};

Stream::Stream(const Link& link, const Call& call)
    : state_(std::make_unique<State>(link, call)) {
  AddMetadata(call, state_->context);
  state_->call =
      grpc::GenericStub(link.channel)
          .PrepareCall(&state_->context, call.method, &state_->queue);
}

Stream::~Stream() {
  Cancel();
  Drain(state_->queue);
}

void Stream::Cancel() { state_->context.TryCancel(); }

absl::StatusOr<std::string> Stream::Read(Instant deadline) {
  State& state = *state_;
  bool ok = true;
  if (!std::exchange(state.started, true)) {
    state.call->StartCall(this);
    ok = state.Complete(deadline);
    if (ok) {
      state.call->Write(state.request, this);
      ok = state.Complete(deadline);
    }
  }
  if (ok) {
    grpc::ByteBuffer reply;
    state.call->Read(&reply, this);
    if (state.Complete(deadline)) return ToString(reply);
  }
  if (state.late) return absl::DeadlineExceededError("etcd: no news");
  grpc::Status status;
  state.call->Finish(&status, this);
  state.Complete(deadline);
  if (status.ok()) status = {grpc::UNAVAILABLE, "the stream ended"};
  return ToStatus(status, state.link);
}

}  // namespace tokenbudget::etcd

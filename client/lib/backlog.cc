#include "client/lib/backlog.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tokenbudget::client_internal {
namespace {

// As many as the server works on at once. When it stalls, the other calls wait
// here, where they can still expire unsent.
constexpr size_t kMaxMessagesInFlight = 4;

// A smaller message is not worth splitting.
constexpr size_t kMinSplitOperations = 64;

// Rounded up, so that the server never gives up before the caller does.
uint32_t TimeoutMs(Clock::duration left) {
  return static_cast<uint32_t>(
      std::min<int64_t>(left / std::chrono::milliseconds(1) + 1,
                        std::numeric_limits<uint32_t>::max()));
}

}  // namespace

void Backlog::Add(CallPtr call) {
  const int operations = call->size();
  if (!call->refusal.ok()) {
    call->Fail(call->refusal);
  } else if (operations == 0) {
    call->Answer({});
  } else if (pending_operations_ >= options_.max_pending) {
    call->Fail(absl::ResourceExhaustedError(
        absl::StrCat("the client already has ", pending_operations_,
                     " unanswered operations (max_pending)")));
  } else {
    pending_operations_ += operations;
    next_expiry_ = std::min(next_expiry_, call->deadline);
    waiting_.push_back(std::move(call));
  }
}

bool Backlog::CanSend() const {
  return !waiting_.empty() && sent_.size() < kMaxMessagesInFlight;
}

void Backlog::Send(Clock::time_point now,
                   absl::FunctionRef<void(const v1::BatchRequest&)> write) {
  // With everything in one message, client and server would take turns. With
  // half, each works while the other does.
  const size_t enough = std::max(kMinSplitOperations, pending_operations_ / 2);
  v1::BatchRequest request;
  Message message;
  size_t bytes = 0;
  // No callback runs between the reading of `now` and the write.
  std::vector<CallPtr> late;
  for (; !waiting_.empty() && std::cmp_less(message.operations, enough);
       waiting_.pop_front()) {
    CallPtr& call = waiting_.front();
    if (LastChanceToSend(*call) <= now) {
      late.push_back(std::move(call));
      continue;
    }
    const int operations = call->size();
    if (message.slots.empty()) request.set_omit_limits(call->omit_limits);
    if (message.operations + operations > kMaxMessageOperations ||
        bytes + call->bytes > kMaxMessageBytes ||
        call->omit_limits != request.omit_limits()) {
      break;
    }
    // The request only borrows the operations, which a retry needs again.
    for (int i = 0; i < operations; ++i) {
      call->operation(i).set_timeout_ms(TimeoutMs(call->deadline - now));
      request.mutable_operations()->UnsafeArenaAddAllocated(
          &call->operation(i));
    }
    if (!call->first_sent) call->first_sent = now;
    bytes += call->bytes;
    message.operations += operations;
    message.slots.push_back({std::move(call), operations});
  }
  if (!message.slots.empty()) {
    write(request);
    request.mutable_operations()->UnsafeArenaExtractSubrange(
        0, request.operations_size(), nullptr);
    sent_.push_back(std::move(message));
  }
  for (CallPtr& call : late) GiveUp(call, now);
}

absl::Status Backlog::Receive(v1::BatchResponse& reply) {
  if (sent_.empty() || sent_.front().operations != reply.results_size()) {
    return absl::InternalError("the reply does not match the request");
  }
  last_failure_ = absl::OkStatus();
  std::vector<CallPtr> refused;
  ResultIterator end = reply.mutable_results()->begin();
  for (auto& [call, operations] : sent_.front().slots) {
    const ResultIterator results = std::exchange(end, end + operations);
    if (call == nullptr) continue;
    if (const auto busy = std::find_if(results, end, IsUnavailable);
        busy != end) {
      last_failure_ = ToStatus(busy->error());
      call->KeepAnswered(results);
      pending_operations_ -= operations - call->size();
      refused.push_back(std::move(call));
    } else {
      pending_operations_ -= operations;
      std::exchange(call, nullptr)->Answer(results);
    }
  }
  sent_.pop_front();
  for (; !refused.empty(); refused.pop_back()) Wait(std::move(refused.back()));
  return last_failure_;
}

void Backlog::Resend(const absl::Status& cause) {
  last_failure_ = cause;
  for (; !sent_.empty(); sent_.pop_back()) {
    for (auto& slots = sent_.back().slots; !slots.empty(); slots.pop_back()) {
      if (slots.back().call != nullptr) Wait(std::move(slots.back().call));
    }
  }
}

void Backlog::FailWaiting(const absl::Status& status) {
  for (CallPtr& call : waiting_) Fail(call, status);
  waiting_.clear();
}

void Backlog::FailUnsent(const absl::Status& status) {
  for (CallPtr& call : waiting_) {
    if (!call->first_sent) Fail(call, status);
  }
  std::erase(waiting_, nullptr);
}

void Backlog::Expire(Clock::time_point now) {
  if (now < next_expiry_) return;
  Clock::time_point next = Clock::time_point::max();
  const auto check = [&](CallPtr& call, Clock::time_point expiry) {
    if (expiry <= now) {
      GiveUp(call, now);
    } else {
      next = std::min(next, expiry);
    }
  };
  for (Message& message : sent_) {
    for (Slot& slot : message.slots) {
      if (slot.call != nullptr) check(slot.call, slot.call->deadline);
    }
  }
  for (CallPtr& call : waiting_) check(call, LastChanceToSend(*call));
  std::erase(waiting_, nullptr);
  // Scans are spaced by their own cost, or a long backlog that expires one call
  // at a time would take quadratic time.
  constexpr std::chrono::nanoseconds kPausePerCall(100);
  next_expiry_ = std::max(next, now + kPausePerCall * std::ssize(waiting_));
}

Clock::time_point Backlog::LastChanceToSend(const Call& call) const {
  if (call.first_sent &&
      call.deadline - *call.first_sent > options_.retry_horizon) {
    return *call.first_sent + options_.retry_horizon;
  }
  return call.deadline;
}

void Backlog::Wait(CallPtr call) {
  next_expiry_ = std::min(next_expiry_, LastChanceToSend(*call));
  waiting_.push_front(std::move(call));
}

void Backlog::GiveUp(CallPtr& call, Clock::time_point now) {
  const bool past_deadline = call->deadline <= now;
  std::string message =
      absl::StrCat("no answer within the ",
                   past_deadline ? "deadline" : "retry horizon", "; the call ",
                   call->first_sent ? "may have been applied" : "was not sent");
  if (!last_failure_.ok()) {
    absl::StrAppend(&message, " (", last_failure_.message(), ")");
  }
  Fail(call, past_deadline ? absl::DeadlineExceededError(message)
                           : absl::UnavailableError(message));
}

void Backlog::Fail(CallPtr& call, absl::Status status) {
  pending_operations_ -= call->size();
  std::exchange(call, nullptr)->Fail(std::move(status));
}

}  // namespace tokenbudget::client_internal

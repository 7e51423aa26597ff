// Drives one connection of the gateway port, with the real services behind it.
// The input is a list of steps: a byte for the kind, a byte for the length, and
// that many bytes. Some steps are raw bytes. Others wrap them in well-formed
// frames, to get past nghttp2's checks.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "server/gateway/gateway_session.h"
#include "tests/gateway/frames.h"
#include "tests/io/service_stack.h"

namespace tokenbudget {
namespace {

constexpr std::array kPaths = {
    "/tokenbudget.v1.BudgetService/Spend",
    "/tokenbudget.v1.BudgetService/Remaining",
    "/tokenbudget.v1.BudgetService/Reserve",
    "/tokenbudget.v1.BudgetService/Settle",
    "/tokenbudget.v1.BudgetService/Record",
    "/tokenbudget.v1.BudgetService/Batch",
    "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit",
    "/grpc.health.v1.Health/Check"};
constexpr std::array kFields = {":path",         ":method",
                                "content-type",  "grpc-timeout",
                                "grpc-encoding", "authorization"};

class Driver {
 public:
  explicit Driver(ServiceStack& stack)
      : factory_(GatewaySessions(stack.services())) {
    session_->Receive(Preface());
  }

  ~Driver() {
    session_->HangUp();
    AwaitReplies();
    session_.reset();
    if (context_.held_bytes != 0) std::abort();
  }

  void Step(uint8_t kind, std::string_view bytes) {
    const unsigned choice = kind / 16;
    const uint32_t recent = next_stream_ - 2 * (1 + choice % 4);
    switch (kind % 16) {
      case 0:
        return session_->Receive(bytes);
      case 1:
        if (bytes.empty()) return;
        return session_->Receive(Frame(choice, bytes[0], 0, bytes.substr(1)));
      case 2:
        if (bytes.empty()) return;
        return session_->Receive(
            Frame(choice, bytes[0], next_stream_ - 2, bytes.substr(1)));
      case 3:
        return Open({{kFields[choice % kFields.size()], std::string(bytes)}});
      case 4:
        return session_->Receive(Data(recent, bytes, choice >= 8));
      case 5:
        return session_->Receive(Cancel(recent));
      case 6:
        context_.now += std::chrono::seconds(1 << choice);
        return session_->Tick();
      case 7:
        return session_->Drain();
      case 8:
        return AwaitReplies();
      case 9:
      case 10:
        return Flush();
      default:
        Open({{":path", kPaths[choice % kPaths.size()]}});
        return session_->Receive(Data(next_stream_ - 2, Message(bytes),
                                      choice < 14 || kind % 2 == 0));
    }
  }

  void AwaitReplies() {
    while (session_->has_pending_calls()) {
      if (context_.mailbox.Deliver().empty()) std::this_thread::yield();
    }
  }

  // What the server sends must itself be well formed.
  void Flush() {
    for (std::string output; session_->Send(output), !output.empty();
         output.clear()) {
      log_.Add(output);
    }
  }

 private:
  void Open(const Fields& fields) {
    session_->Receive(Headers(next_stream_, fields));
    next_stream_ += 2;
  }

  const SessionFactory factory_;
  // Little enough space that a short input can fill it.
  SessionContext context_ = {.limits = {.max_buffer_bytes = 32 << 10},
                             .mailbox = Mailbox([] {})};
  std::unique_ptr<Session> session_ = factory_(context_, false);
  uint32_t next_stream_ = 9;
  FrameLog log_;
};

}  // namespace
}  // namespace tokenbudget

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Its time stands still, so it is replaced before its keys add up.
  static std::unique_ptr<tokenbudget::ServiceStack> stack;
  static unsigned runs = 0;
  if (runs++ % 1024 == 0) stack = std::make_unique<tokenbudget::ServiceStack>();

  tokenbudget::Driver driver(*stack);
  std::string_view input(reinterpret_cast<const char*>(data), size);
  while (input.size() >= 2) {
    const std::string_view bytes =
        input.substr(2, static_cast<uint8_t>(input[1]));
    driver.Step(static_cast<uint8_t>(input[0]), bytes);
    input.remove_prefix(2 + bytes.size());
  }
  driver.AwaitReplies();
  driver.Flush();
  // The ledger thread may still be inside the mailbox, which a server keeps
  // until that thread has stopped.
  stack->Remaining("k");
  return 0;
}

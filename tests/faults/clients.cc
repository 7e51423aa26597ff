#include "tests/faults/clients.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/clock/clock.h"
#include "server/service/convert.h"
#include "tests/conformance/history.h"
#include "tests/support/eventually.h"
#include "tests/support/grpc_caller.h"

namespace tokenbudget::faults {
namespace {

using std::chrono::milliseconds;

// An amount is a few of these plus a serial number, which makes it unique.
constexpr int64_t kUnit = 1'000'000'000;
constexpr int kClientsPerNode = 4;
constexpr int kCallsInFlood = 24;
constexpr milliseconds kPatient(30'000);
constexpr milliseconds kImpatient(1'000);
constexpr int kTagsInUse = 8;
constexpr int kCallsPerTag = 600;
constexpr size_t kOpenReservations = 3;  // Of each client.

}  // namespace

const char* const kPolicies = R"(
default_policy: tight
policies:
  tight:
    limits:
      - {name: burst, tokens: 25000000000, window: 700ms}
      - {name: steady, tokens: 200000000000, window: 12s}
      - {name: calls, requests: 45, window: 8s}
)";

class Clients::Client final : public Deployment {
 public:
  Client(Clients& all, int home, milliseconds timeout, uint64_t seed)
      : all_(all), home_(home), timeout_(timeout), random_(seed) {}

  void CallOnce() { Try(Choose()); }

  void Run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      Attempt attempt = Choose();
      const bool may_repeat = attempt.op.kind == Op::Kind::kSettle ||
                              !attempt.op.request_id.empty();
      attempt.first_sent = BootClock::SinceBoot();
      node_ = home_;
      // Now and then it repeats a call as if the answer had been lost.
      while ((!Try(attempt) || Below(10) == 0) && may_repeat &&
             !stop.stop_requested()) {
        node_ = Below(kNodes);
      }
    }
  }

 private:
  int Below(int bound) { return static_cast<int>(random_() % bound); }

  Attempt Choose() {
    const auto [tag, serial] = all_.Draw(random_());
    // The large ones fill the budgets on a slow machine too.
    const int64_t tokens = (Below(8) == 0 ? 23 : Below(6)) * kUnit + serial;
    if (open_.size() > kOpenReservations) {
      Attempt settle = std::move(open_.front());
      open_.pop_front();
      settle.op.actual = tokens;
      return settle;
    }
    const auto part = [&](const char* key) {
      return Op::Part{absl::StrCat(key, "{", tag, "}"), tokens};
    };
    using enum Op::Kind;
    constexpr std::array kKinds = {kSpend,   kSpend,   kSpend,  kSpend,
                                   kReserve, kReserve, kRecord, kRemaining};
    Op op = {.kind = kKinds[Below(kKinds.size())],
             .parts = {part(Below(2) == 0 ? "ann" : "bob")}};
    if (op.kind == kSpend && Below(2) == 0) op.parts = {part(kStrict)};
    if (op.kind != kRemaining) {
      if (Below(3) == 0) op.parts.push_back(part("team"));
      if (Below(2) == 0) op.request_id = absl::StrCat(serial);
    }
    return {.op = op, .tag = tag};
  }

  // Whether its outcome is known.
  bool Try(Attempt attempt) {
    all_.Begin();
    attempt.sent = BootClock::SinceBoot();
    const absl::StatusOr<Decided> decided = Send(*this, attempt.op);
    attempt.returned = BootClock::SinceBoot();
    attempt.status = decided.status();
    if (decided.ok()) {
      attempt.answer = decided->answer;
      attempt.time = decided->time;
      attempt.sequence = decided->sequence;
      const Handle handle = attempt.answer.reservation;
      if (handle != Handle() && handle != std::exchange(last_handle_, handle)) {
        open_.push_back(
            {.op = {.kind = Op::Kind::kSettle, .reservation = handle},
             .tag = attempt.tag});
      }
    } else {
      callers_[node_].reset();  // A new channel does not back off.
    }
    all_.End(attempt, node_);
    std::this_thread::sleep_for(milliseconds(decided.ok() ? Below(30) : 50));
    return !IsInDoubt(attempt.status);
  }

  // An Op holds a handle without the partition that the server adds to it.
  absl::Status Call(const std::string& method,
                    const google::protobuf::Message& request,
                    google::protobuf::Message& response) override {
    std::optional<GrpcCaller>& caller = callers_[node_];
    if (!caller) caller.emplace(all_.nodes_.address(node_));
    if (method == "Settle") {
      auto settle = dynamic_cast<const v1::SettleRequest&>(request);
      settle.set_reservation(handles_.at(settle.reservation()));
      return caller->Call(method, settle, response, timeout_);
    }
    absl::Status status = caller->Call(method, request, response, timeout_);
    if (const auto* reserved = dynamic_cast<v1::ReserveResponse*>(&response)) {
      const std::string& handle = reserved->reservation();
      handles_[FormatHandle(ParseHandle(handle))] = handle;
    }
    return status;
  }

  void Advance(Duration by) override { std::this_thread::sleep_for(by); }

  Clients& all_;
  const int home_;
  const milliseconds timeout_;
  std::mt19937_64 random_;
  int node_ = home_;
  std::array<std::optional<GrpcCaller>, kNodes> callers_;
  std::deque<Attempt> open_;  // The Settle for each reservation.
  Handle last_handle_;
  std::map<std::string, std::string> handles_;
};

Clients::Clients(const Nodes& nodes, int partitions, uint64_t seed)
    : nodes_(nodes),
      placement_(partitions),
      seed_(seed),
      attempts_(partitions),
      answers_(partitions) {
  for (int index = 0; index < kClientsPerNode * kNodes; ++index) {
    threads_.emplace_back([this, index](const std::stop_token& stop) {
      const milliseconds timeout = index % 2 == 0 ? kPatient : kImpatient;
      Client(*this, index % kNodes, timeout, seed_ + index).Run(stop);
    });
  }
}

void Clients::Flood(int node) {
  for (int call = 0; call < kCallsInFlood; ++call) {
    threads_.emplace_back([this, node, seed = seed_ + threads_.size()] {
      Client(*this, node, kPatient, seed).CallOnce();
    });
  }
}

void Clients::AtRest(const std::function<void()>& action) {
  std::unique_lock lock(mutex_);
  resting_ = true;
  changed_.wait(lock, [this] { return under_way_ == 0; });
  action();
  resting_ = false;
  changed_.notify_all();
}

Clients::Ticket Clients::Draw(uint64_t random) {
  const std::lock_guard lock(mutex_);
  const uint64_t number = ++serial_ / kCallsPerTag + random % kTagsInUse;
  // Consecutive numbers go to consecutive partitions.
  for (int salt = 0;; ++salt) {
    std::string tag = absl::StrCat(number, ".", salt);
    if (placement_.Of(tag) == number % placement_.partitions()) {
      return {std::move(tag), serial_};
    }
  }
}

void Clients::Begin() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !resting_; });
  ++under_way_;
}

void Clients::End(const Attempt& attempt, int node) {
  const PartitionId partition = placement_.Of(attempt.tag);
  const std::lock_guard lock(mutex_);
  if (--under_way_ == 0) changed_.notify_all();
  attempts_[partition].push_back(attempt);
  answers_[partition][node] +=
      attempt.status.ok() && attempt.sent >= counted_from_;
}

bool Clients::AwaitService(int except) {
  const int wanted = static_cast<int>(60 / placement_.partitions());
  {
    const std::lock_guard lock(mutex_);
    counted_from_ = BootClock::SinceBoot();
    for (std::array<int, kNodes>& by_node : answers_) {
      by_node = {};
      if (except >= 0) by_node[except] = wanted;
    }
  }
  return Eventually([&] {
    const std::lock_guard lock(mutex_);
    return std::ranges::all_of(answers_, [&](const auto& by_node) {
      return std::ranges::min(by_node) >= wanted;
    });
  });
}

std::vector<std::vector<Attempt>> Clients::Finish() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  return std::move(attempts_);
}

}  // namespace tokenbudget::faults

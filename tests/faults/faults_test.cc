// Real nodes on a real etcd, under load, through one fault after another.
// TOKENBUDGET_FAULTS sets how many, and TOKENBUDGET_FAULT_SEED their order.

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <future>
#include <iostream>
#include <map>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "server/clock/clock.h"
#include "server/config/config.h"
#include "tests/faults/clients.h"
#include "tests/faults/judge.h"
#include "tests/faults/nodes.h"
#include "tests/faults/witness.h"
#include "tests/support/freeze.h"
#include "tests/support/grpc_caller.h"
#include "tests/support/messages.h"
#include "tests/support/must.h"
#include "tokenbudget/v1/budget.pb.h"

namespace tokenbudget::faults {
namespace {

// Short, so that the state stays small and is compacted often.
constexpr std::chrono::seconds kIdHorizon(5);

uint64_t Setting(const char* name, uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoull(value);
}

// The parameter is the number of partitions.
class Faults : public testing::TestWithParam<int> {
 public:
  void KillTheOwner() {
    Depose([&](int node) { nodes_.process(node).Signal(SIGKILL); },
           [&](int node) { nodes_.Start(node); });
  }

  // Its clients' calls wait in its sockets. Every other time it stops between
  // commits, and wakes before etcd's news can reach it: nothing has failed, so
  // only the conditions on its next commit keep it from answering.
  void PauseTheOwner() {
    const bool unaware = pauses_++ % 2 == 0;
    const auto strike = [&](int node) {
      const auto pause = [&] {
        Freeze(nodes_.process(node));
        nodes_.DelayEtcdsReplies(node, unaware);
      };
      unaware ? clients_.AtRest(pause) : pause();
    };
    Depose(strike, [&](int node) {
      clients_.Flood(node);
      nodes_.process(node).Signal(SIGCONT);
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
      nodes_.DelayEtcdsReplies(node, false);
    });
  }

  // It can still reach its clients and the other nodes.
  void CutOffTheOwner() {
    Depose([&](int node) { nodes_.CutOffFromEtcd(node, true); },
           [&](int node) { nodes_.CutOffFromEtcd(node, false); });
  }

  void LoseEtcdsLeader() {
    const int leader = etcd_.Leader();
    const bool hangs = Below(2) == 0;
    hangs ? etcd_.Pause(leader) : etcd_.Kill(leader);
    EXPECT_NE(etcd_.Leader(), leader);
    AwaitService();
    hangs ? etcd_.Resume(leader) : etcd_.Restart(leader);
    etcd_.AwaitHealthy();
  }

  void LoseEtcdsQuorum() {
    const int survivor = Below(3);
    for (const int other : {1, 2}) etcd_.Kill((survivor + other) % 3);
    const Duration lost = BootClock::SinceBoot();
    std::vector<std::future<void>> probes(kNodes);
    for (int node = 0; node < kNodes; ++node) {
      probes[node] = std::async([=, this] { ExpectUnavailable(node); });
    }
    for (std::future<void>& probe : probes) probe.get();
    without_quorum_.emplace_back(lost, BootClock::SinceBoot());
    for (const int other : {1, 2}) etcd_.Restart((survivor + other) % 3);
    etcd_.AwaitHealthy();
  }

  void RestartEachNode() {
    for (int node = 0; node < kNodes; ++node) {
      nodes_.process(node).Signal(SIGTERM);
      EXPECT_EQ(nodes_.process(node).Wait(), 0);
      nodes_.Start(node);
      AwaitService();
    }
  }

 protected:
  void TearDown() override {
    if (HasFailure()) std::cout << "seed " << seed_ << '\n' << nodes_.Logs();
  }

  int Below(int bound) { return static_cast<int>(random_() % bound); }

  void AwaitService(int except = -1) {
    EXPECT_TRUE(clients_.AwaitService(except)) << "service did not resume";
  }

  // Strikes a partition's owner, and heals it once another node has taken its
  // place and served for a while.
  void Depose(const std::function<void(int)>& strike,
              const std::function<void(int)>& heal) {
    const int partition = Below(GetParam());
    std::optional<int> owner;
    ASSERT_TRUE(Eventually(
        [&] { return (owner = nodes_.Owner(partition, 0)).has_value(); }));
    const int victim = *owner;
    strike(victim);
    AwaitService(victim);
    EXPECT_TRUE(Eventually([&] {
      return nodes_.Owner(partition, (victim + 1) % kNodes).value_or(victim) !=
             victim;
    })) << "nobody took over";
    heal(victim);
  }

  void ExpectUnavailable(int node) const {
    const GrpcCaller caller(nodes_.address(node));
    // The first call may meet an owner that has not noticed yet.
    for (int call = 0; call < 2; ++call) {
      v1::RemainingResponse response;
      EXPECT_EQ(caller
                    .Call("Remaining", Parse<v1::RemainingRequest>("key: 'k'"),
                          response)
                    .code(),
                absl::StatusCode::kUnavailable);
    }
  }

  void ExpectNoAnswerWithoutQuorum(const std::vector<Attempt>& attempts) const {
    for (const auto& [lost, restored] : without_quorum_) {
      for (const Attempt& attempt : attempts) {
        EXPECT_FALSE(attempt.status.ok() && attempt.sent > lost &&
                     attempt.returned < restored)
            << "answered without a quorum: " << attempt.op;
      }
    }
  }

  // Returns how many unanswered calls there were.
  int Check(const History& history, uint64_t faults) const {
    Rules rules = {Must(ParseConfig(kPolicies, "test")).policies, {}};
    rules.ledger.id_horizon = kIdHorizon;
    Findings found = Judge(history, rules);
    std::cout << found.accepted << " accepted, " << found.denied << " denied, "
              << found.replayed << " replayed, " << found.unknown
              << " unanswered of which " << found.applied_unanswered
              << " took effect, " << found.violations.size() << " violations\n";
    std::map<std::string, int> shown;
    for (const std::string& violation : found.violations) {
      if (++shown[violation.substr(0, violation.find(':'))] <= 3) {
        ADD_FAILURE() << violation;
      }
    }
    ExpectNoAnswerWithoutQuorum(history.attempts);
    EXPECT_GT(found.accepted, 20 * faults);
    EXPECT_GT(found.denied, faults);
    EXPECT_GT(found.replayed, faults);
    return found.unknown;
  }

  std::vector<std::string> Flags() const {
    std::vector<std::string> flags = {
        "--config",        files_.Write("policies.yaml", kPolicies),
        "--id-horizon",    absl::StrCat(kIdHorizon.count(), "s"),
        "--compact-after", "16KiB"};
    if (GetParam() > 1) {
      flags.insert(flags.end(), {"--partitions", absl::StrCat(GetParam())});
    }
    return flags;
  }

  const uint64_t seed_ =
      Setting("TOKENBUDGET_FAULT_SEED", std::random_device()());
  std::mt19937_64 random_{seed_};
  const TempDir files_;
  EtcdCluster etcd_{{.members = 3}};
  Witness witness_{etcd_.options(), GetParam()};
  Nodes nodes_{etcd_, Flags()};
  Clients clients_{nodes_, GetParam(), seed_};
  std::vector<std::pair<Duration, Duration>> without_quorum_;
  int pauses_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Partitions, Faults, testing::Values(1, 4),
                         testing::PrintToStringParamName());

TEST_P(Faults, LeaveAHistoryThatTheModelAgreesWith) {
  std::array kinds = {std::pair(&Faults::KillTheOwner, "kill the owner"),
                      std::pair(&Faults::PauseTheOwner, "pause the owner"),
                      std::pair(&Faults::CutOffTheOwner, "cut off the owner"),
                      std::pair(&Faults::LoseEtcdsLeader, "lose etcd's leader"),
                      std::pair(&Faults::LoseEtcdsQuorum, "lose etcd's quorum"),
                      std::pair(&Faults::RestartEachNode, "restart each node")};
  const uint64_t faults = Setting("TOKENBUDGET_FAULTS", kinds.size());
  AwaitService();
  uint64_t done = 0;
  for (; done < faults && !HasFailure(); ++done) {
    if (done % kinds.size() == 0) std::ranges::shuffle(kinds, random_);
    const auto [inflict, name] = kinds[done % kinds.size()];
    const Duration began = BootClock::SinceBoot();
    (this->*inflict)();
    AwaitService();
    std::cout << done + 1 << ". " << name << ": "
              << (BootClock::SinceBoot() - began) / std::chrono::milliseconds(1)
              << " ms" << std::endl;  // NOLINT(performance-avoid-endl)
  }

  auto attempts = clients_.Finish();
  auto changes = witness_.Finish();
  int unanswered = 0;
  for (int partition = 0; partition < GetParam(); ++partition) {
    unanswered += Check(
        {std::move(attempts[partition]), std::move(changes[partition])}, done);
  }
  std::cout << witness_.snapshots() << " snapshots\n";
  EXPECT_GT(unanswered, 0) << "no client noticed a fault";
  EXPECT_GT(witness_.snapshots(), 0) << "the log was never compacted";
}

}  // namespace

}  // namespace tokenbudget::faults

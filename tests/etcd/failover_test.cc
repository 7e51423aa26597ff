// Members that die, hang, lose their leader or are cut off.

#include <atomic>
#include <future>

#include "tests/etcd/support.h"
#include "tests/support/faulty_proxy.h"

namespace tokenbudget::etcd {
namespace {

using enum absl::StatusCode;
using ::testing::ElementsAre;

// A client whose first choice is `member`.
std::unique_ptr<Client> ConnectTo(const EtcdCluster& etcd, int member,
                                  Duration timeout) {
  Options options = etcd.options();
  std::swap(options.endpoints[0], options.endpoints[member]);
  auto client = Connect(options, timeout);
  EXPECT_TRUE(Eventually([&] { return Get(*client, "k/").ok(); }));
  return client;
}

TEST(EtcdFailover, AWriteAndAWatchGoOnPastADeadMember) {
  EtcdCluster etcd({.members = 3});
  const int victim = (etcd.Leader() + 1) % 3;
  const auto client = ConnectTo(etcd, victim, kPatient);
  Watching watching(*client, From(1));
  Must(Put(*client, "k/a"));
  ASSERT_THAT(watching.Keys(1), ElementsAre("k/a"));
  etcd.Kill(victim);
  etcd.Ctl({"put", "k/b", "v"});
  ASSERT_THAT(watching.Keys(2), ElementsAre("k/a", "k/b"));
  Must(Put(*ConnectTo(etcd, victim, kPatient), "k/c"));
  EXPECT_THAT(watching.Keys(3), ElementsAre("k/a", "k/b", "k/c"));
}

TEST(EtcdFailover, TheClientCanMoveToTheLeader) {
  EtcdCluster etcd({.members = 3});
  const auto answerer = [](Client& client) {
    return Must(Get(client, "k/")).header().member_id();
  };
  const auto client = ConnectTo(etcd, (etcd.Leader() + 1) % 3, kPatient);
  EXPECT_TRUE(Eventually([&] {
    client->PreferLeader();
    return answerer(*client) ==
           answerer(*ConnectTo(etcd, etcd.Leader(), kPatient));
  }));
}

// The member that hangs is a follower, or the leader.
class EtcdHang : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, EtcdHang, testing::Values(1, 0));

TEST_P(EtcdHang, ALeaseAndAWatchOutliveIt) {
  EtcdCluster etcd({.members = 3});
  const int victim = (etcd.Leader() + GetParam()) % 3;
  const auto client = ConnectTo(etcd, victim, kPatient);
  const int64_t lease = Must(client->GrantLease(std::chrono::seconds(3)));
  std::atomic<int> renewals = 0;
  const std::jthread keeper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      renewals += client->KeepAlive(lease, std::chrono::seconds(1)).ok();
      std::this_thread::sleep_for(kBrief);
    }
  });
  Watching watching(*client, From(1));
  Must(Put(*client, "k/leased", "", lease));
  ASSERT_THAT(watching.Keys(1), ElementsAre("k/leased"));
  etcd.Pause(victim);
  renewals = 0;
  ASSERT_TRUE(Eventually([&] { return renewals > 8; }));
  Must(Put(*client, "k/later"));
  EXPECT_THAT(watching.Keys(2), ElementsAre("k/leased", "k/later"));
}

TEST(EtcdFailover, AWriteWhoseAnswerIsLostIsNotSentAgain) {
  const EtcdCluster etcd;
  FaultyProxy proxy(etcd.address(0));
  Options options;
  options.endpoints = {proxy.address()};
  const auto client = Connect(options);
  Must(Put(*client, "k/a"));
  proxy.DropEvery(1);
  EXPECT_EQ(Put(*client, "k/a").status().code(), kUnavailable);

  // A read is, until it gets through.
  const int replies = proxy.replies();
  auto read = std::async([&] {
    return client->Txn(
        Parse<pb::TxnRequest>("success {request_range {key: 'k/a'}}"));
  });
  EXPECT_TRUE(Eventually([&] { return proxy.replies() > replies + 1; }));
  proxy.DropEvery(0);
  EXPECT_EQ(Must(read.get()).responses(0).response_range().kvs(0).version(), 2);
}

TEST(EtcdFailover, ASilentNetworkIsUnavailableAndTheNextWriteGoesElsewhere) {
  const EtcdCluster etcd;
  FaultyProxy first(etcd.address(0));
  FaultyProxy second;
  Options options;
  options.endpoints = {first.address(), second.address()};
  const auto client = Connect(options, kBrief);
  ASSERT_TRUE(Eventually([&] { return Put(*client, "k/a").ok(); }));
  first.Silence(true);
  EXPECT_THAT(Put(*client, "k/b").status(), FailsWith(kUnavailable, ""));
  EXPECT_THAT(FirstEvent(*client, From(1)), FailsWith(kUnavailable, ""));
  second.SwitchTo(etcd.address(0));
  ASSERT_TRUE(Eventually([&] { return Put(*client, "k/c").ok(); }));
  EXPECT_EQ(Must(Get(*Connect(etcd.options()), "k/b")).count(), 0);
}

TEST(EtcdFailover, WithoutAQuorumCallsAreUnavailableUntilItIsBack) {
  EtcdCluster etcd({.members = 3});
  Options options;
  options.endpoints = {etcd.address(0)};
  const auto client = Connect(options, kBrief);
  etcd.Kill(1);
  etcd.Kill(2);
  EXPECT_THAT(FirstEvent(*client, From(1)), FailsWith(kUnavailable, "leader"));
  EXPECT_THAT(Get(*client, "k/a").status(), FailsWith(kUnavailable, ""));

  // Each refusal is certain, so one call can wait for the election.
  auto write = std::async([&] { return Put(*Connect(options), "k/a"); });
  etcd.Restart(1);
  Must(write.get());
  EXPECT_EQ(Must(Get(*Connect(options), "k/a")).kvs(0).version(), 1);
}

TEST(EtcdFailover, ACallWaitsForAMemberThatIsRestarting) {
  EtcdCluster etcd;
  const auto client = Connect(etcd.options());
  Must(Put(*client, "k/a"));
  etcd.Kill(0);
  EXPECT_THAT(Get(*Connect(etcd.options(), kBrief), "k/a").status(),
              FailsWith(kUnavailable, etcd.address(0)));
  etcd.Restart(0);
  EXPECT_EQ(Must(Get(*client, "k/a")).count(), 1);
}

}  // namespace

}  // namespace tokenbudget::etcd

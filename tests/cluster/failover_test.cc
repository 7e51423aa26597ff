// What passes from one owner to the next. tests/faults/ has the crashes.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <sstream>
#include <thread>

#include "tests/cluster/test_cluster.h"
#include "tests/server/calls.h"
#include "tests/support/eventually.h"

namespace tokenbudget {
namespace {

using std::chrono::seconds;

constexpr const char* kConfig = R"(
default_policy: small
policies:
  small: {limits: [{name: tpm, tokens: 10, window: 1m}]}
  large: {limits: [{name: tpm, tokens: 1000000, window: 1m}]}
)";

class FailoverTest : public testing::Test {
 protected:
  // The keys in etcd that have `part` in their name.
  int CountKeys(const std::string& part) {
    std::istringstream keys(etcd_.Ctl({"get", "--prefix", "--keys-only", "/"}));
    int count = 0;
    for (std::string key; keys >> key;) {
      count += key.find(part) != std::string::npos ? 1 : 0;
    }
    return count;
  }

  EtcdCluster etcd_;
};

TEST_F(FailoverTest, TheNextOwnerHasSpendHandlesIdsAndOverrides) {
  TestCluster cluster(etcd_, kConfig);
  cluster.Add(2);
  const char* spend = "key: 'k' tokens: 2 request_id: 'x'";
  const auto before = Must(CALL(cluster[0], Spend, spend));
  const auto reserved = Must(CALL(cluster[0], Reserve, "key: 'k' tokens: 8"));
  Must(CALL(cluster[0], SetOverride, "key: 'o' override {policy: 'large'}"));
  cluster.Advance(seconds(1));
  cluster.Stop(0);
  cluster.Settle();

  const auto again = Must(CALL(cluster[1], Spend, spend));
  EXPECT_TRUE(again.replayed());
  EXPECT_GT(again.sequence(), reserved.sequence());
  EXPECT_EQ(again.time_ns() - before.time_ns(), 1'000'000'000);
  EXPECT_EQ(
      Must(CALL(cluster[1], Settle,
                "tokens: 3 reservation: '" + reserved.reservation() + "'"))
          .remaining(),
      5);
  EXPECT_EQ(RemainingOf(cluster[1], "o"), 1'000'000);
}

TEST_F(FailoverTest, ANodeWhoseClockIsADayAheadExpiresNothingEarly) {
  TestCluster cluster(etcd_, kConfig);
  cluster.Add(2);
  Must(CALL(cluster[1], Spend, "key: 'k' tokens: 10"));
  cluster.Advance(seconds(20));
  cluster.Stop(0);
  cluster.Settle();
  cluster.Advance(seconds(40) - Duration(1));
  EXPECT_EQ(RemainingOf(cluster[1], "k"), 0);
  cluster.Advance(Duration(1));
  EXPECT_EQ(RemainingOf(cluster[1], "k"), 10);
}

TEST_F(FailoverTest, TimeWithNoNodeRunningDoesNotCount) {
  TestCluster cluster(etcd_, kConfig);
  cluster.Add();
  Must(CALL(cluster[0], Spend, "key: 'k' tokens: 10"));
  cluster.Advance(seconds(45));
  cluster.Stop(0);
  cluster.Add();
  EXPECT_EQ(Must(CALL(cluster[1], Spend, "key: 'k' tokens: 1"))
                .retry_after()
                .seconds(),
            15);
}

TEST_F(FailoverTest, OwnershipFollowsTheNodesAndNoCallFails) {
  TestCluster cluster(etcd_, kConfig, 6);
  cluster.Add();
  const GrpcCaller& entry = cluster[0];
  std::atomic<int> rounds = 0;
  std::jthread client([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++rounds) {
      for (uint32_t p = 0; p < 6; ++p) {
        const auto spent =
            CALL(entry, Spend,
                 "policy: 'large' tokens: 1 key: '" + KeyOn(p, 6) + "'");
        ASSERT_TRUE(spent.ok()) << spent.status();
        ASSERT_EQ(spent->remaining(), 999'999 - rounds);
      }
    }
  });
  cluster.Add(2);
  cluster.Stop(1);
  cluster.Add();
  cluster.Stop(2);
  cluster.Stop(3);
  cluster.Settle();
  client = {};
  EXPECT_GT(rounds, 0);
  EXPECT_GE(cluster.Metric(0, "budgetd_takeovers_total"), 10);
}

TEST_F(FailoverTest, ReadsAndDenialsAddNoEntry) {
  TestCluster cluster(etcd_, kConfig);
  cluster.Add();
  Must(CALL(cluster[0], Spend, "key: 'k' tokens: 10"));
  const int entries = CountKeys("/log/");
  ASSERT_GT(entries, 0);
  for (int i = 0; i < 20; ++i) {
    EXPECT_FALSE(
        Must(CALL(cluster[0], Spend, "key: 'k' tokens: 1")).accepted());
    EXPECT_EQ(RemainingOf(cluster[0], "k"), 0);
  }
  EXPECT_EQ(CountKeys("/log/"), entries);
}

TEST_F(FailoverTest, ANewNodeReadsASnapshotAndEtcdKeepsOnlyWhatIsLive) {
  TestCluster cluster(etcd_, kConfig);
  cluster.options().cluster->compact_after_bytes = 10'000;
  cluster.Add();
  for (int i = 0; i < 60; ++i) MustBatch(cluster[0], Spends("k", 500 * i, 500));
  ASSERT_TRUE(Eventually(
      [&] { return cluster.Metric(0, "budgetd_compactions_total") > 0; }));
  EXPECT_LT(CountKeys("/log/"), 60);
  cluster.Add();
  cluster.Stop(0);
  cluster.Settle();
  EXPECT_EQ(RemainingOf(cluster[1], "k0"), 9);
  EXPECT_EQ(RemainingOf(cluster[1], "k29999"), 9);

  ASSERT_TRUE(Eventually(
      [&] { return cluster.Metric(1, "budgetd_journal_bytes") > 300'000; }));
  cluster.Advance(seconds(60));
  EXPECT_TRUE(Eventually(
      [&] { return cluster.Metric(1, "budgetd_journal_bytes") < 2'000; }));
  EXPECT_EQ(CountKeys("/parts/"), 1);
  EXPECT_EQ(CountKeys("/log/"), 0);
}

TEST_F(FailoverTest, NewKeysAreRefusedLongBeforeEtcdIsFull) {
  TestCluster cluster(etcd_, kConfig);
  cluster.options().cluster->quota = 1 << 20;
  cluster.Add();
  for (int i = 0; i < 5; ++i)
    MustBatch(cluster[0], Spends("k", 1000 * i, 1000));
  EXPECT_TRUE(Eventually([&] {
    return cluster.Metric(0, "budgetd_partition_state_bytes{partition=\"0\"}") >
           0.7 * cluster.Metric(0, "budgetd_partition_state_limit_bytes");
  }));
  EXPECT_EQ(CALL(cluster[0], Spend, "key: 'new' tokens: 1").status().code(),
            absl::StatusCode::kResourceExhausted);
  EXPECT_EQ(Must(CALL(cluster[0], Spend, "key: 'k0' tokens: 1")).remaining(),
            8);
}

}  // namespace
}  // namespace tokenbudget

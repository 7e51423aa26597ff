// The program as a node: its flags, reloads, import, and etcd's limits.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <string>
#include <vector>

#include "server/cluster/store/txn.h"
#include "tests/cluster/test_cluster.h"
#include "tests/http/http_client.h"
#include "tests/server/calls.h"
#include "tests/support/faulty_proxy.h"
#include "tests/support/process.h"

namespace tokenbudget {
namespace {

using testing::HasSubstr;
using Flags = std::vector<std::string>;

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

const Flags kLimit = {"--limit=10", "--window=1h"};
const Flags kAdvertise = {"--advertise=127.0.0.1"};

// Returns what it says on failing.
std::string Refusal(const Flags& flags) {
  Budgetd refused(flags);
  EXPECT_GT(refused.Wait(), 0);
  return refused.err();
}

std::string ConfigWith(int limit) {
  return "default_policy: p\npolicies: {p: {limits: [{name: n, window: 1h, "
         "tokens: " +
         std::to_string(limit) + "}]}}\n";
}

// Waits until the key's partition is served.
int64_t AwaitRemaining(const GrpcCaller& caller, const std::string& key) {
  absl::StatusOr<v1::RemainingResponse> read;
  Eventually([&] {
    return (read = CALL(caller, Remaining, "key: '" + key + "'")).ok();
  });
  return Must(read).remaining();
}

TEST(ClusterFlagsTest, NameWhatIsMissingOrAtOdds) {
  const LoopbackPort unused;
  const Flags node = kLimit + Flags{"--etcd=" + unused.address()};
  EXPECT_THAT(Refusal(node), HasSubstr("--advertise"));
  EXPECT_THAT(Refusal(node + Flags{"--advertise=0.0.0.0:50051"}),
              HasSubstr("--advertise"));
  EXPECT_THAT(Refusal(node + kAdvertise + Flags{"--in-memory"}),
              HasSubstr("excludes"));
  EXPECT_THAT(Refusal(node + kAdvertise + Flags{"--partitions=65"}),
              HasSubstr("--partitions"));
  EXPECT_THAT(Refusal(node + kAdvertise + Flags{"--tls-cert=c", "--tls-key=k"}),
              HasSubstr("--peer-ca"));
  EXPECT_THAT(Refusal(node + Flags{"--advertise=host:99999"}),
              HasSubstr("--advertise"));
  EXPECT_THAT(Refusal(node + kAdvertise +
                      Flags{"--partitions=64", "--etcd-quota=16MiB"}),
              HasSubstr("--etcd-quota"));
  // Each of these would otherwise be a lone server with a budget of its own.
  EXPECT_THAT(Refusal(kLimit + kAdvertise), HasSubstr("--etcd"));
  EXPECT_THAT(Refusal(kLimit + kAdvertise + Flags{"--etcd", ""}),
              HasSubstr("etcd"));
}

TEST(ClusterProgramTest, ANodeWithAnotherPartitionCountIsRefused) {
  const EtcdCluster etcd;
  const Flags node = kLimit + kAdvertise + etcd.flags();
  Budgetd first(node + Flags{"--partitions=4"});
  first.address();
  EXPECT_THAT(Refusal(node), HasSubstr("created with --partitions 4"));
  Budgetd(node + Flags{"--etcd-prefix=/another"}).address();
}

TEST(ClusterProgramTest, ANodeThatAdvertisesAnothersAddressIsRefused) {
  const EtcdCluster etcd;
  Budgetd first(kLimit + kAdvertise + etcd.flags());
  EXPECT_THAT(
      Refusal(kLimit + etcd.flags() + Flags{"--advertise", first.address()}),
      HasSubstr("--advertise does not lead"));
}

TEST(ClusterProgramTest, ANodeExitsRatherThanStartAfreshWhenEtcdLosesItsData) {
  const EtcdCluster etcd;
  Budgetd node(kLimit + kAdvertise + etcd.flags());
  node.AwaitLog("owns partition");
  etcd.Ctl({"del", "--prefix", "/"});
  EXPECT_EQ(node.Wait(), 1);
  EXPECT_THAT(node.err(), HasSubstr("gone from etcd"));
  EXPECT_EQ(node.err().find("owns partition"),
            node.err().rfind("owns partition"));
}

TEST(ClusterProgramTest, UsesEtcdsTlsAndPasswordAndStaysInItsPrefix) {
  const EtcdCluster etcd({.tls = true, .auth_prefix = "/tokenbudget/"});
  const Flags node = kLimit + kAdvertise + etcd.flags();
  Budgetd first(node);
  const GrpcCaller owner(first.address());
  AwaitRemaining(owner, "k");
  Must(CALL(owner, Spend, "key: 'k' tokens: 4"));
  Budgetd second(node);
  const GrpcCaller standby(second.address());
  first.Signal(SIGTERM);
  EXPECT_EQ(first.Wait(), 0);
  EXPECT_EQ(AwaitRemaining(standby, "k"), 6);
  EXPECT_THAT(Refusal(node + Flags{"--etcd-prefix=/another/"}),
              HasSubstr("permission"));
}

TEST(ClusterProgramTest, AReloadReachesEveryNodeAndShowsWhichDiffer) {
  const EtcdCluster etcd;
  const TempDir files;
  const Flags node = kAdvertise + etcd.flags() + Flags{"--partitions=2"};
  Budgetd a(node + Flags{"--config", files.Write("a", ConfigWith(10))});
  Budgetd b(node + Flags{"--config", files.Write("b", ConfigWith(20))});
  const GrpcCaller caller(a.address());
  const auto differ = [&] {
    return Must(CALL(caller, GetCluster, "")).policies_differ();
  };
  ASSERT_TRUE(Eventually(differ));

  files.Write("a", ConfigWith(30));
  files.Write("b", ConfigWith(30));
  Must(CALL(caller, ReloadPolicies, ""));
  EXPECT_EQ(AwaitRemaining(caller, KeyOn(0, 2)), 30);
  EXPECT_EQ(AwaitRemaining(caller, KeyOn(1, 2)), 30);
  EXPECT_TRUE(Eventually([&] { return !differ(); }));

  files.Write("b",
              ConfigWith(30) + "envoy: {domains: {d: {charge: on_request}}}");
  EXPECT_THAT(
      CALL(caller, ReloadPolicies, "").status().ToString(),
      testing::AllOf(HasSubstr(b.address()), HasSubstr("partition_by")));
}

TEST(ClusterProgramTest, ANodeCutOffFromEtcdIsUnreadyAndAnswersNoRead) {
  const EtcdCluster etcd;
  FaultyProxy proxy(etcd.address(0));
  Budgetd node(kLimit + kAdvertise +
               Flags{"--etcd=" + proxy.address(), "--http-listen=127.0.0.1:0"});
  const GrpcCaller caller(node.address());
  const auto shows = [&](int status) {
    return Eventually([&] {
      return HttpClient(node.AwaitLog("HTTP on ")).Ask("GET /readyz").status ==
             status;
    });
  };
  ASSERT_TRUE(shows(200));
  Must(CALL(caller, Spend, "key: 'k' tokens: 4"));
  proxy.Silence(true);
  EXPECT_TRUE(
      absl::IsUnavailable(CALL(caller, Remaining, "key: 'k'").status()));
  EXPECT_TRUE(shows(503));
  proxy.Silence(false);
  EXPECT_EQ(AwaitRemaining(caller, "k"), 6);
  EXPECT_TRUE(shows(200));
}

TEST(ClusterProgramTest, AnOwnerCutOffFromEtcdFindsItsSuccessor) {
  const EtcdCluster etcd;
  FaultyProxy proxy(etcd.address(0));
  Budgetd cut(kLimit + kAdvertise + Flags{"--etcd=" + proxy.address()});
  const GrpcCaller caller(cut.address());
  cut.AwaitLog("owns partition");
  Budgetd a(kLimit + kAdvertise + etcd.flags());
  Budgetd b(kLimit + kAdvertise + etcd.flags());
  AwaitRemaining(caller, "k");
  Must(CALL(caller, Spend, "key: 'k' tokens: 4"));
  ASSERT_TRUE(Eventually(
      [&] { return Must(CALL(caller, GetCluster, "")).nodes_size() == 3; }));
  proxy.Silence(true);
  EXPECT_EQ(AwaitRemaining(caller, "k"), 6);
}

TEST(ClusterProgramTest, AFullEtcdIsNamedAndLosesNothing) {
  const EtcdCluster etcd({.flags = {"--quota-backend-bytes=4000000"}});
  Budgetd node(kLimit + kAdvertise + etcd.flags());
  const GrpcCaller caller(node.address());
  AwaitRemaining(caller, "k");
  Must(CALL(caller, Spend, "key: 'k' tokens: 4"));
  const auto client = Must(etcd::Client::Create(etcd.options()));
  ASSERT_TRUE(Eventually([&] {
    return !cluster::Txn()
                .Put("/x", std::string(500'000, 'x'))
                .Commit(*client)
                .ok();
  }));
  EXPECT_TRUE(
      absl::IsUnavailable(CALL(caller, Spend, "key: 'k' tokens: 1").status()));
  node.AwaitLog("space exceeded");

  const auto deleted = Must(cluster::Txn().Delete("/x").Commit(*client));
  Must(client->Compact(deleted.header().revision()));
  EXPECT_TRUE(Eventually([&] {
    etcd.Ctl({"defrag"});
    etcd.Ctl({"alarm", "disarm"});
    return CALL(caller, Remaining, "key: 'k'").ok();
  }));
  // etcd applies the write that it then reports as over its quota.
  EXPECT_THAT(AwaitRemaining(caller, "k"), testing::AnyOf(5, 6));
}

class ImportTest : public testing::Test {
 protected:
  Flags Import(int partitions) const {
    return kLimit + etcd_.flags() +
           Flags{"--import", folder_.path("data"),
                 "--partitions=" + std::to_string(partitions)};
  }

  const EtcdCluster etcd_;
  const TempDir folder_;
  Budgetd single_{kLimit + Flags{"--data-dir", folder_.path("data")}};
  const GrpcCaller old_{single_.address()};
};

TEST_F(ImportTest, CarriesEverythingOverToEachPartition) {
  std::vector<std::string> settles;
  const auto naming = [](uint32_t p) { return "key: '" + KeyOn(p, 3) + "' "; };
  for (uint32_t p = 0; p < 3; ++p) {
    Must(CALL(old_, Spend, naming(p) + "tokens: 2 request_id: 'x'"));
    settles.push_back(
        "tokens: 1 reservation: '" +
        Must(CALL(old_, Reserve, naming(p) + "tokens: 5 request_id: 'r'"))
            .reservation() +
        "'");
    Must(CALL(old_, SetOverride,
              naming(p) + "override {amounts {key: 'tokens' value: 50}}"));
  }
  Must(CALL(old_, Settle, settles[2]));
  EXPECT_THAT(Refusal(Import(3)), HasSubstr("in use"));
  single_.Signal(SIGKILL);
  single_.Wait();
  Budgetd import(Import(3));
  ASSERT_EQ(import.Wait(), 0) << import.err();
  EXPECT_THAT(Refusal(Import(3)), HasSubstr("already"));

  Budgetd node(kLimit + kAdvertise + etcd_.flags() + Flags{"--partitions=3"});
  const GrpcCaller caller(node.address());
  for (uint32_t p = 0; p < 3; ++p) {
    EXPECT_EQ(AwaitRemaining(caller, KeyOn(p, 3)), p == 2 ? 47 : 43);
    EXPECT_TRUE(
        Must(CALL(caller, Spend, naming(p) + "tokens: 2 request_id: 'x'"))
            .replayed());
  }
  EXPECT_THAT(
      settles[2],
      testing::EndsWith(
          Must(CALL(caller, Reserve, naming(2) + "tokens: 5 request_id: 'r'"))
              .reservation() +
          "'"));
  const auto batch = MustBatch(
      caller,
      Parse<v1::BatchRequest>("operations {settle {" + settles[1] + "}}"));
  EXPECT_EQ(batch.results(0).settle().remaining(), 47);
  for (uint32_t p = 0; p < 3; ++p) {
    const auto settled = Must(CALL(caller, Settle, settles[p]));
    EXPECT_EQ(settled.remaining(), 47);
    EXPECT_EQ(settled.replayed(), p > 0);
  }
}

TEST_F(ImportTest, RefusesStateThatWouldLeaveAPartitionFull) {
  for (int i = 0; i < 30; ++i) MustBatch(old_, Spends("{t}", 1000 * i, 1000));
  single_.Signal(SIGTERM);
  single_.Wait();
  EXPECT_THAT(Refusal(Import(4) + Flags{"--etcd-quota=32MiB"}),
              HasSubstr("raise --etcd-quota"));
}

TEST_F(ImportTest, ARefusedOneLeavesNoClusterAndCanBeRunAgain) {
  const std::string key = KeyOn(2, 3);
  Must(CALL(old_, Reserve,
            "key: '" + key + "' tokens: 4 also {key: '" + KeyOn(1, 3) + "'}"));
  single_.Signal(SIGTERM);
  single_.Wait();
  EXPECT_THAT(Refusal(Import(3)), HasSubstr("different partitions"));
  EXPECT_THAT(
      Refusal(kLimit + etcd_.flags() + Flags{"--import", folder_.path("typo")}),
      HasSubstr("no journal"));
  EXPECT_EQ(Budgetd(Import(1)).Wait(), 0);
  Budgetd node(kLimit + kAdvertise + etcd_.flags());
  EXPECT_EQ(AwaitRemaining(GrpcCaller(node.address()), key), 6);
}

}  // namespace
}  // namespace tokenbudget

// Any node answers any call.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "absl/strings/str_cat.h"
#include "node/peer.pb.h"
#include "server/envoy/messages.h"
#include "tests/cluster/test_cluster.h"
#include "tests/http/http_client.h"
#include "tests/server/calls.h"
#include "tests/support/certificates.h"
#include "tests/support/faulty_proxy.h"

namespace tokenbudget {
namespace {

using absl::StatusCode;
using testing::HasSubstr;
using Verdict = rls::RateLimitResponse;

constexpr uint32_t kPartitions = 3;
constexpr const char* kConfig = R"(
default_policy: small
policies:
  small: {limits: [{name: tpm, tokens: 10, window: 1m}]}
  large: {limits: [{name: tpm, tokens: 1000000, window: 1m}]}
envoy:
  domains:
    whole: {charge: on_request, keys: ["user/${user}", "org/${org}"]}
    split: {charge: on_request, partition_by: org, keys: ["u/${org}/${user}", "o/${org}"]}
)";

class RoutingTest : public testing::Test {
 protected:
  // `descriptors` is in text format.
  Verdict Envoy(int node, const std::string& domain,
                const std::string& descriptors) {
    Verdict verdict;
    Must(GrpcCaller(cluster_.server(node).gateway_address())
             .Call(
                 "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit",
                 Parse<rls::RateLimitRequest>("hits_addend: 6 domain: '" +
                                              domain + "' " + descriptors),
                 verdict));
    return verdict;
  }
  static std::string Entry(const std::string& key, const std::string& value) {
    return "entries {key: '" + key + "' value: '" + value + "'} ";
  }
  static std::string Key(uint32_t partition) {
    return KeyOn(partition, kPartitions);
  }
  static std::string Naming(uint32_t partition) {
    return "key: '" + Key(partition) + "' ";
  }
  void Start() {
    cluster_.options().gateway_listen = "127.0.0.1:0";
    cluster_.options().http_listen = "127.0.0.1:0";
    cluster_.Add(3);
  }

  EtcdCluster etcd_;
  TestCluster cluster_{etcd_, kConfig, kPartitions};
};

TEST_F(RoutingTest, EveryNodeAndPortDrawsOnOneBudget) {
  Start();
  for (uint32_t p = 0; p < kPartitions; ++p) {
    const std::string spend = Naming(p) + "tokens: 3";
    EXPECT_EQ(Must(CALL(cluster_[0], Spend, spend)).remaining(), 7);
    const GrpcCaller gateway(cluster_.server(1).gateway_address());
    EXPECT_EQ(Must(CALL(gateway, Spend, spend)).remaining(), 4);
    HttpClient http(cluster_.server(2).http_address());
    EXPECT_THAT(
        http.Post("/v1/spend", R"({"tokens": 2, "key": ")" + Key(p) + "\"}")
            .body,
        HasSubstr(R"("remaining":"2")"));
    const std::string header =
        cluster_.options().http.key_header + ": " + Key(p);
    EXPECT_EQ(http.Ask("GET /v1/check", header + "\r\n")
                  .headers["x-ratelimit-remaining-tokens"],
              "1");
    EXPECT_FALSE(Must(CALL(cluster_[2], Spend, spend)).accepted());
  }
  for (int node = 0; node < 3; ++node) {
    EXPECT_GT(cluster_.Metric(node, "budgetd_forwarded_total"), 0);
    EXPECT_EQ(cluster_.Metric(node,
                              "budgetd_tokens_total{method=\"spend\","
                              "outcome=\"accepted\",policy=\"small\"}"),
              9);
  }
}

TEST_F(RoutingTest, KeysOfOneCallMustShareAPartition) {
  Start();
  const absl::Status crossing =
      CALL(cluster_[0], Spend, Naming(0) + "tokens: 1 also {" + Naming(1) + "}")
          .status();
  EXPECT_EQ(crossing.code(), StatusCode::kInvalidArgument);
  EXPECT_THAT(crossing.ToString(), HasSubstr("{tag}"));
  EXPECT_EQ(RemainingOf(cluster_[0], Key(0)), 10);

  const std::string tagged = "{" + Key(2) + "}/bob";
  Must(CALL(cluster_[0], Spend,
            Naming(2) + "tokens: 4 also {key: '" + tagged + "'}"));
  EXPECT_EQ(RemainingOf(cluster_[1], tagged), 6);
}

TEST_F(RoutingTest, AHandleFindsItsPartitionFromAnyNode) {
  Start();
  // On stepped clocks the partitions could give out the same serial and slot.
  std::vector<std::string> handles;
  handles.reserve(kPartitions);
  for (uint32_t p = 0; p < kPartitions; ++p) {
    handles.push_back(Must(CALL(cluster_[0], Reserve, Naming(p) + "tokens: 9"))
                          .reservation());
  }
  for (uint32_t p = 0; p < kPartitions; ++p) {
    Must(
        CALL(cluster_[1], Settle,
             "reservation: '" + handles[p] + "' tokens: " + std::to_string(p)));
    EXPECT_EQ(RemainingOf(cluster_[2], Key(p)), 10 - p);
  }
  for (const char* unknown : {"nonsense", "00000000000000010-99", "-1"}) {
    EXPECT_EQ(CALL(cluster_[0], Settle,
                   std::string("tokens: 1 reservation: '") + unknown + "'")
                  .status()
                  .code(),
              StatusCode::kNotFound);
  }
}

TEST_F(RoutingTest, ABatchKeepsItsOrderAcrossPartitions) {
  Start();
  v1::BatchRequest batch;
  for (uint32_t i = 0; i < 12; ++i) {
    *batch.add_operations() =
        Parse<v1::Operation>("spend {" + Naming(i % kPartitions) + "tokens: " +
                             std::to_string(2 + i % kPartitions) + "}");
  }
  batch.add_operations();
  const v1::BatchResponse response = MustBatch(cluster_[1], batch);
  std::vector<int64_t> remaining;
  for (const v1::Result& result : response.results()) {
    remaining.push_back(result.has_error() ? -1 : result.spend().remaining());
  }
  EXPECT_THAT(remaining,
              testing::ElementsAre(8, 7, 6, 6, 4, 2, 4, 1, 2, 2, 1, 2, -1));

  v1::BatchResponse none;
  EXPECT_EQ(cluster_[0].Call("Batch", Spends("k", 0, 1001), none).code(),
            StatusCode::kInvalidArgument);
}

TEST_F(RoutingTest, TheLargestRequestIsForwardedAndSurvivesItsOwner) {
  Start();
  const int owner = cluster_.OwnerOf(2);
  const int other = cluster_.StandbyOf(2);
  const auto key = [](int i, int j) {
    return "{" + Key(2) + "}" + std::string(1000, 'x') +
           std::to_string(10'000 + 4 * i + j);
  };
  v1::BatchRequest batch;
  for (int i = 0; i < 1000; ++i) {
    v1::ReserveRequest& reserve = *batch.add_operations()->mutable_reserve();
    reserve.set_key(key(i, 0));
    reserve.set_tokens(3);
    for (int j = 1; j < 4; ++j) reserve.add_also()->set_key(key(i, j));
  }
  // The last field makes it exactly as large as a request may be.
  std::string& padding =
      *batch.mutable_operations(999)->mutable_reserve()->mutable_policy();
  padding.resize(100'000, 'p');
  padding.resize(padding.size() + kMaxMessageBytes - batch.ByteSizeLong(), 'p');
  ASSERT_EQ(batch.ByteSizeLong(), kMaxMessageBytes);
  EXPECT_TRUE(
      MustBatch(cluster_[other], batch).results(998).reserve().accepted());

  cluster_.Stop(owner);
  cluster_.Settle();
  EXPECT_EQ(RemainingOf(cluster_[other], key(0, 0)), 7);
  EXPECT_EQ(RemainingOf(cluster_[other], key(998, 3)), 7);
}

TEST_F(RoutingTest, AnEnvoyDomainStaysTogetherAndSharesKeysWithNativeCalls) {
  Start();
  const std::string user = KeyOn(1, kPartitions, "user/").substr(5);
  const std::string org = KeyOn(2, kPartitions, "org/").substr(4);
  const std::string both = "descriptors {" + Entry("user", user) +
                           "} descriptors {" + Entry("org", org) + "}";
  EXPECT_EQ(Envoy(0, "whole", both).overall_code(), Verdict::OK);
  EXPECT_EQ(Envoy(1, "whole", both).overall_code(), Verdict::OVER_LIMIT);
  EXPECT_EQ(RemainingOf(cluster_[2], "user/" + user), 4);
  EXPECT_EQ(RemainingOf(cluster_[2], "org/" + org), 4);

  // No value can make a tag.
  EXPECT_EQ(Envoy(0, "whole",
                  "descriptors {" + Entry("user", "{" + Key(1) + "}") +
                      "} descriptors {" + Entry("org", "other") + "}")
                .overall_code(),
            Verdict::OK);
  EXPECT_EQ(RemainingOf(cluster_[2], "user/%7B" + Key(1) + "%7D"), 4);
}

TEST_F(RoutingTest, PartitionBySpreadsADomainAndDeniesACallThatCrosses) {
  Start();
  for (uint32_t p = 0; p < kPartitions; ++p) {
    const std::string org = Entry("org", Key(p));
    const std::string both = absl::StrCat("descriptors {", Entry("user", "{b}"),
                                          org, "} descriptors {", org, "}");
    EXPECT_EQ(Envoy(0, "split", both).overall_code(), Verdict::OK);
    EXPECT_EQ(Envoy(1, "split", both).overall_code(), Verdict::OVER_LIMIT);
    EXPECT_EQ(RemainingOf(cluster_[2], "u/{" + Key(p) + "}/%7Bb%7D"), 4);
  }
  const Verdict crossing = Envoy(
      2, "split",
      "descriptors {" + Entry("org", KeyOn(0, kPartitions, "x")) +
          "} descriptors {" + Entry("org", KeyOn(1, kPartitions, "x")) + "}");
  EXPECT_EQ(crossing.overall_code(), Verdict::OVER_LIMIT);
  EXPECT_THAT(crossing.raw_body(), HasSubstr("partition_by"));
}

TEST_F(RoutingTest, ListingsCoverEveryPartition) {
  Start();
  MustBatch(cluster_[0], Spends("k", 0, 250));
  for (uint32_t p = 0; p < kPartitions; ++p) {
    Must(CALL(cluster_[0], Spend,
              Naming(p) + "tokens: " + std::to_string(p + 1)));
  }
  std::multiset<std::string> listed;
  std::vector<int> pages;
  std::string token;
  do {
    const auto page =
        Must(CALL(cluster_[1], ListKeys, "page_token: '" + token + "'"));
    for (const v1::KeyStatus& key : page.keys()) listed.insert(key.key());
    pages.push_back(page.keys_size());
    token = page.next_page_token();
  } while (!token.empty());
  EXPECT_THAT(pages, testing::ElementsAre(100, 100, 50));
  EXPECT_EQ(std::set(listed.begin(), listed.end()).size(), 250);
  EXPECT_FALSE(CALL(cluster_[1], ListKeys, "page_token: '7:0'").ok());

  const auto top = Must(CALL(cluster_[2], TopKeys, "count: 2"));
  ASSERT_EQ(top.keys_size(), 2);
  EXPECT_EQ(top.keys(0).key(), Key(2));
  EXPECT_EQ(top.keys(1).key(), Key(1));
}

TEST_F(RoutingTest, AdminCallsOnAKeyReachItsOwner) {
  Start();
  for (uint32_t p = 0; p < kPartitions; ++p) {
    Must(CALL(cluster_[0], SetOverride,
              Naming(p) + "override {policy: 'large'}"));
    Must(CALL(cluster_[1], Spend, Naming(p) + "tokens: 500"));
    EXPECT_EQ(
        Must(CALL(cluster_[2], InspectKey, Naming(p))).status().held_tokens(),
        500);
    EXPECT_TRUE(Must(CALL(cluster_[2], ClearOverride, Naming(p))).cleared());
    EXPECT_EQ(Must(CALL(cluster_[0], ResetKey, Naming(p))).released_tokens(),
              500);
  }
  EXPECT_EQ(Must(CALL(cluster_[2], GetPolicies, "")).policies_size(), 2);
}

TEST_F(RoutingTest, NodesForwardOverTlsAndNoClientCanPoseAsOne) {
  const Certificates certificates;
  const TempDir files;
  cluster_.options().access = {
      .token_file = files.Write("tokens", "budget-secret"),
      .admin_token_file = files.Write("admin", "admin-secret"),
      .tls_cert = certificates.server_cert(),
      .tls_key = certificates.server_key(),
      .tls_client_ca = certificates.ca()};
  cluster_.options().cluster->peer_tls = {certificates.ca(), "localhost"};
  // Loopback, by an address that the certificate does not have.
  cluster_.options().cluster->advertise = "[::ffff:127.0.0.1]";
  cluster_.identity() = {certificates.ca(), certificates.client_cert(),
                         certificates.client_key(), "admin-secret"};
  Start();
  CallerIdentity client = cluster_.identity();
  client.token = "budget-secret";
  const GrpcCaller caller(cluster_.server(cluster_.StandbyOf(0)).address(),
                          client);
  EXPECT_EQ(Must(CALL(caller, Spend, Naming(0) + "tokens: 4")).remaining(), 6);

  node::Replies replies;
  EXPECT_EQ(
      cluster_[0]
          .Call("/tokenbudget.node.PeerService/Forward", node::Calls(), replies)
          .code(),
      StatusCode::kUnauthenticated);
}

TEST_F(RoutingTest, AnUnreachableOwnerIsNamedAndFailsEachOperationOfABatch) {
  const LoopbackPort port;
  FaultyProxy proxy(port.address());
  cluster_.options().listen = port.address();
  cluster_.options().cluster->advertise = proxy.address();
  cluster_.Add();
  proxy.SwitchTo("");
  cluster_.options().listen = "127.0.0.1:0";
  cluster_.options().cluster->advertise = "127.0.0.1";
  cluster_.Add();
  const v1::GetClusterResponse status = cluster_.Status(1);
  const auto far = std::ranges::find(status.partitions(), proxy.address(),
                                     &v1::ClusterPartition::owner);
  const absl::Status refusal =
      CALL(cluster_[1], Record, Naming(far->index()) + "tokens: 1").status();
  EXPECT_EQ(refusal.code(), StatusCode::kUnavailable);
  EXPECT_THAT(refusal.ToString(), HasSubstr(proxy.address()));
  EXPECT_EQ(cluster_.Metric(1,
                            "budgetd_errors_total{code=\"UNAVAILABLE\","
                            "method=\"record\"}"),
            1);
  EXPECT_THAT(cluster_.Status(1).DebugString(), HasSubstr("no connection"));
  EXPECT_EQ(cluster_.Metric(1, "budgetd_cluster_unreachable_nodes"), 1);

  const v1::BatchResponse response = MustBatch(cluster_[1], Spends("k", 0, 30));
  for (int i = 0; i < 30; ++i) {
    const PartitionId home = Placement(kPartitions).Of("k" + std::to_string(i));
    EXPECT_EQ(
        response.results(i).error().code() ==
            static_cast<int>(StatusCode::kUnavailable),
        status.partitions(static_cast<int>(home)).owner() == proxy.address());
  }
}

}  // namespace
}  // namespace tokenbudget

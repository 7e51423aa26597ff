#include "server/partition/placement.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "server/cluster/store/layout.h"
#include "server/config/config.h"
#include "tests/support/must.h"

namespace tokenbudget {
namespace {

EnvoyConfig Domains(const std::string& yaml) {
  return Must(
             ParseConfig(
                 "policies: {p: {limits: [{name: n, tokens: 1, window: 1s}]}}\n"
                 "envoy: {domains: {" +
                     yaml + "}}",
                 "test.yaml"))
      .envoy;
}

// The figures are what Valkey's CLUSTER KEYSLOT answers.
TEST(SlotTest, IsThatOfRedisCluster) {
  EXPECT_EQ(SlotOf("123456789"), 12739);
  EXPECT_EQ(SlotOf("foo"), 12182);
  EXPECT_EQ(SlotOf("somekey"), 11058);
  EXPECT_EQ(SlotOf("foo{hash_tag}"), 2515);
}

TEST(SlotTest, OnlyTheFirstTagCountsUnlessItIsEmpty) {
  EXPECT_EQ(SlotOf("user/{acme}/bob"), SlotOf("acme"));
  EXPECT_EQ(SlotOf("}{acme}{other}"), SlotOf("acme"));
  EXPECT_EQ(SlotOf("x{{acme}}"), SlotOf("{acme"));
  EXPECT_NE(SlotOf("x{}{acme}"), SlotOf("acme"));
  EXPECT_NE(SlotOf("a{}"), SlotOf("b{}"));
  EXPECT_NE(SlotOf("{acme"), SlotOf("acme"));
}

TEST(PlacementTest, GivesEachPartitionARangeOfSlots) {
  EXPECT_EQ(Placement(4).Of("foo"), 2);
  EXPECT_EQ(Placement(64).Of("foo"), 47);
  std::array<int, 3> keys{};
  for (int i = 0; i < 30'000; ++i) {
    ++keys.at(Placement(3).Of("user" + std::to_string(i)));
  }
  EXPECT_THAT(keys, testing::Each(testing::Gt(9'500)));
}

TEST(PlacementTest, PinsTheKeysOfADomainWithNoPartitionBy) {
  const Placement placement = cluster::PlacementOf(cluster::NewLayout(
      64, Domains("a: {charge: on_request, keys: ['org/${org}']},"
                  "b: {charge: on_request, partition_by: org}")));
  EXPECT_EQ(placement.Of("org/foo"), 0);
  EXPECT_EQ(placement.Of("org/{foo}"), 47);
  EXPECT_EQ(placement.Of("a/ip=1"), 0);
  EXPECT_EQ(placement.Of("b/org={foo}"), 47);
}

TEST(PlacementTest, ALaterConfigMayNotPinMoreKeys) {
  const Placement placement = cluster::PlacementOf(cluster::NewLayout(
      2, Domains("a: {charge: on_request, keys: ['org/${org}']}")));
  const auto fits = [&](const std::string& yaml) {
    return cluster::CheckDomains(placement, Domains(yaml)).ok();
  };
  EXPECT_TRUE(fits("a: {charge: on_request, keys: ['org/x/${org}']}"));
  EXPECT_TRUE(fits("b: {charge: on_request, partition_by: org}"));
  EXPECT_FALSE(fits("a: {charge: on_request, keys: ['user/${user}']}"));
  EXPECT_FALSE(fits("b: {charge: on_request}"));
  EXPECT_TRUE(
      cluster::CheckDomains(Placement(1), Domains("b: {charge: on_request}"))
          .ok());
}

}  // namespace
}  // namespace tokenbudget

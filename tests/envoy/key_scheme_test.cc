#include "server/envoy/key_scheme.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "tests/envoy/support.h"

namespace tokenbudget {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::StartsWith;

KeyScheme Scheme(const std::string& fields) {
  const Config config =
      Must(ParseConfig("policies: {p: {limits: [{tokens: 1, window: 1s}]}}\n"
                       "envoy: {domains: {d: {charge: on_request, " +
                           fields + "}}}",
                       "test.yaml"));
  return {"d", config.envoy.domains.at("d")};
}

std::string KeyOf(const KeyScheme& scheme, const Entries& entries) {
  std::string key = "stale";
  EXPECT_TRUE(scheme.BuildKey(Descriptor(entries), key));
  Must(CheckKey(key));
  return key;
}

TEST(KeySchemeTest, SpellsOutADescriptorByDefault) {
  const KeyScheme scheme = Scheme("");
  EXPECT_EQ(KeyOf(scheme, {{"org", "acme"}, {"model", "gpt-4.1"}}),
            "d/org=acme/model=gpt-4.1");
  EXPECT_EQ(KeyOf(scheme, {{"a=", "x/b=5%\n"}}), "d/a%3D=x%2Fb%3D5%25%0A");
}

TEST(KeySchemeTest, TakesTheFirstTemplateThatFitsOrElseTheDefaultForm) {
  const KeyScheme scheme =
      Scheme(R"(keys: ["org/${org}/${model}", "org/${org}"])");
  EXPECT_EQ(KeyOf(scheme, {{"model", "m"}, {"org", "o"}}), "org/o/m");
  EXPECT_EQ(KeyOf(scheme, {{"org", "o"}, {"other", "x"}}), "org/o");
  EXPECT_EQ(KeyOf(scheme, {{"model", "m"}}), "d/model=m");
}

TEST(KeySchemeTest, MakesThePartitionEntryTheOnlyTagOfEachKey) {
  const KeyScheme scheme =
      Scheme(R"(partition_by: org, keys: ["${user}:${org}"])");
  EXPECT_EQ(KeyOf(scheme, {{"user", "{x}"}, {"org", "a:}"}}),
            "%7Bx%7D:{a:%7D}");
  EXPECT_EQ(KeyOf(scheme, {{"{", "}"}, {"org", "a:}"}}),
            "d/%7B=%7D/org={a:%7D}");
  EXPECT_EQ(KeyOf(scheme, {{"org", ""}}), "d/org={%}");
  // A long tag is shortened whether or not the rest of the key is long.
  const std::string org(500, 'o');
  EXPECT_EQ(
      SlotOf(KeyOf(scheme, {{"org", org}})),
      SlotOf(KeyOf(scheme, {{"org", org}, {"user", std::string(999, 'u')}})));
}

TEST(KeySchemeTest, RefusesAPartitionEntryThatSomeKeysWouldLack) {
  EXPECT_ANY_THROW(
      Scheme(R"(partition_by: org, keys: ["o/${org}", everyone])"));
  EXPECT_ANY_THROW(Scheme("partition_by: tier, policy_entry: tier"));
}

TEST(KeySchemeTest, KeepsOrdinaryValuesAsNativeCallersWriteThem) {
  const KeyScheme scheme = Scheme(R"(keys: ["user-${id}"])");
  for (const std::string id : {"3f-9a", "a+b@c.d", "::1", "Jörg 李", "a*"}) {
    EXPECT_EQ(KeyOf(scheme, {{"id", id}}), "user-" + id);
  }
}

TEST(KeySchemeTest, TakesAValueThatIsTheWholeKeyWithItsSlashes) {
  const KeyScheme scheme = Scheme(R"(keys: ["${key}"])");
  EXPECT_EQ(KeyOf(scheme, {{"key", "pro/a=b"}}), "pro/a=b");
  EXPECT_EQ(KeyOf(scheme, {{"key", ""}}), "%");
}

TEST(KeySchemeTest, LeavesThePolicyEntryOutUnlessItIsAlone) {
  const KeyScheme scheme = Scheme("policy_entry: tier");
  EXPECT_EQ(KeyOf(scheme, {{"tier", "pro"}, {"org", "o"}}), "d/org=o");
  EXPECT_EQ(KeyOf(scheme, {{"tier", "pro"}}), "d/tier=pro");
}

TEST(KeySchemeTest, EncodesWhatIsNotUtf8) {
  const KeyScheme scheme = Scheme("");
  EXPECT_EQ(KeyOf(scheme, {{"a", "J\xf6rg"}}), "d/a=J%F6rg");
  EXPECT_EQ(KeyOf(scheme, {{"a", "\xc3"}}), "d/a=%C3");
  EXPECT_EQ(KeyOf(scheme, {{"a", "\xed\xa0\x80"}}), "d/a=%ED%A0%80");
  EXPECT_EQ(KeyOf(Scheme(R"(keys: ["${a}·${b}"])"), {{"a", "·"}, {"b", ""}}),
            "%C2%B7·");
}

TEST(KeySchemeTest, GivesDifferentDescriptorsDifferentKeys) {
  std::vector<std::string> values = {""};
  for (size_t i = 0; values[i].size() < 2; ++i) {
    for (const char c : std::string("/=:%b\xff"))
      values.push_back(values[i] + c);
  }
  values.insert(values.end(), {"%2F", "%FF", "/b=", "c=", "b:b"});
  for (const char* fields : {"", R"(keys: ["d/${a}/${b}", "d/${a}"])",
                             R"(keys: ["x${a}:${b}", "x${a}"])"}) {
    const KeyScheme scheme = Scheme(fields);
    std::map<std::string, Entries> seen;
    const auto add = [&](const Entries& entries) {
      const auto [first, is_new] =
          seen.emplace(KeyOf(scheme, entries), entries);
      EXPECT_EQ(first->second, entries) << fields << " gives " << first->first;
    };
    for (const std::string& a : values) {
      add({{"a", a}});
      add({{"c", a}});
      for (const std::string& b : values) add({{"a", a}, {"b", b}});
    }
  }
}

TEST(KeySchemeTest, ShortensLongValuesOnlyInAKeyThatIsTooLong) {
  const KeyScheme scheme = Scheme(R"(keys: ["u/${user}/${model}"])");
  const auto key_of = [&](const std::string& user) {
    return KeyOf(scheme, {{"user", user}, {"model", "big"}});
  };
  const std::string longest(kMaxKeyBytes - 6, 'x');
  EXPECT_EQ(key_of(longest), "u/" + longest + "/big");
  // Patterns still match the start of the value, and what follows it.
  EXPECT_THAT(key_of(longest + "x"),
              AllOf(StartsWith("u/xxx"), EndsWith("/big")));
  const std::string huge(60'000, 'x');
  EXPECT_NE(key_of(huge + "a"), key_of(huge + "b"));
}

// Keys are in the journal, so another spelling would refill budgets.
TEST(KeySchemeTest, ShortensAtACharactersStartAndAddsItsSha256) {
  std::string value = "x";
  for (int i = 0; i < 600; ++i) value += "é";
  EXPECT_EQ(
      KeyOf(Scheme(""), {{"a", value}}),
      "d/a=" + value.substr(0, 95) + "%%CF1671CD20E00B6292D0898DC685F03B");
}

}  // namespace
}  // namespace tokenbudget

#include "server/cluster/ownership/roster.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tokenbudget::cluster {
namespace {

using testing::ElementsAre;

// Each letter is a node that is warm for every partition.
Roster RosterOf(std::string_view nodes, std::vector<std::string> owners) {
  Roster roster = {.nodes = {}, .owners = std::move(owners)};
  for (const char id : nodes) roster.nodes[{id}].set_warm(~uint64_t{0});
  return roster;
}

TEST(PlanTest, SpreadsPartitionsThatHaveNoOwner) {
  EXPECT_THAT(RosterOf("abc", {"a", "", "", ""}).Plan(),
              ElementsAre("a", "b", "c", "a"));
}

TEST(PlanTest, MovesNoMoreThanEvensThingsOut) {
  EXPECT_THAT(RosterOf("abc", {"c"}).Plan(), ElementsAre("c"));
  EXPECT_THAT(RosterOf("abc", {"a", "a", "b", "b"}).Plan(),
              ElementsAre("c", "a", "b", "b"));
}

TEST(PlanTest, GivesNothingToANodeThatLacksTheState) {
  Roster roster = RosterOf("ab", {"b", "b", ""});
  roster.nodes["a"].set_warm(0b010);
  EXPECT_THAT(roster.Plan(), ElementsAre("b", "b", "b"));
  roster.nodes["b"].set_warm(0b011);
  EXPECT_THAT(roster.Plan(), ElementsAre("b", "a", ""));
}

TEST(PlanTest, ALeavingNodeKeepsOnlyWhatNoOtherCanTake) {
  Roster roster = RosterOf("ab", {"a", "a", ""});
  roster.nodes["a"].set_leaving(true);
  roster.nodes["b"].set_warm(0b001);
  EXPECT_THAT(roster.Plan(), ElementsAre("b", "a", ""));
}

}  // namespace
}  // namespace tokenbudget::cluster

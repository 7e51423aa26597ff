#include "server/queue/gathering.h"

#include <gtest/gtest.h>

#include <chrono>
#include <vector>

#include "tests/support/eventually.h"

namespace tokenbudget {
namespace {

class GatheringTest : public testing::Test {
 protected:
  // After a commit that answered one job while another came, returns how many
  // the next one has if `more` have come since.
  size_t Next(int more) {
    gathering_.Expect(1, 1, std::chrono::hours(1));
    std::vector<int> batch = {0};
    for (int job = 0; job < more; ++job) queue_.Push(job);
    gathering_.Complete(queue_, batch);
    std::vector<int> left;
    queue_.TakeAll(left, {});
    return batch.size();
  }

  Gathering gathering_;
  Handoff<int> queue_;
};

TEST_F(GatheringTest, TakesInTheCallersWhoComeBack) {
  EXPECT_TRUE(Eventually([&] { return Next(1) == 2; }));
}

TEST_F(GatheringTest, StopsWaitingForCallersWhoDoNotAndLaterTriesAgain) {
  // The sixth wait in vain is the 32nd commit.
  for (int i = 0; i < 32; ++i) EXPECT_EQ(Next(0), 1);
  for (int i = 0; i < 31; ++i) EXPECT_EQ(Next(1), 1);
  EXPECT_TRUE(Eventually([&] { return Next(1) == 2; }));
}

}  // namespace
}  // namespace tokenbudget

#include "server/journal/records/compaction_thread.h"

#include <gtest/gtest.h>

#include <atomic>
#include <optional>

#include "tests/support/eventually.h"

namespace tokenbudget::journal {
namespace {

using Task = CompactionThread::Task;

TEST(CompactionThreadTest, EndingATaskStopsItOrSkipsItWithoutWaitingForOthers) {
  CompactionThread thread;
  std::atomic<int> begun = 0;
  const auto until_stopped = [&](const Replay::Pace& pace,
                                 const auto& /*stop*/) {
    ++begun;
    while (pace()) {
    }
    return absl::CancelledError();
  };
  std::optional<Task> running(std::in_place, thread, 0, until_stopped);
  ASSERT_TRUE(Eventually([&] { return begun == 1; }));
  std::optional<Task> queued(std::in_place, thread, 0, until_stopped);
  Task last(thread, 0, [](const auto& /*pace*/, const auto& /*stop*/) {
    return absl::DataLossError("its own outcome");
  });

  queued.reset();
  EXPECT_FALSE(last.Poll().has_value());
  running.reset();
  std::optional<absl::Status> outcome;
  ASSERT_TRUE(Eventually([&] { return (outcome = last.Poll()).has_value(); }));
  EXPECT_TRUE(absl::IsDataLoss(*outcome));
  EXPECT_EQ(begun, 1);
}

}  // namespace
}  // namespace tokenbudget::journal

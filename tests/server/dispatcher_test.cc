#include "server/queue/dispatcher.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <optional>
#include <thread>
#include <vector>

#include "tests/support/eventually.h"
#include "tests/support/must.h"
#include "tests/support/stepped_clock.h"

namespace tokenbudget {
namespace {

using absl::StatusCode;
using Kind = Job::Kind;

// A disk that can stall and fail.
class GatedJournal final : public Journal {
 public:
  void Append(Time /*now*/, const Effect& /*effect*/) override {}
  void EndGroup() override {}
  absl::Status Commit() override {
    stalled.wait(true);
    return failing ? absl::DataLossError("no disk") : absl::OkStatus();
  }
  void Resume() {
    stalled = false;
    stalled.notify_all();
  }

  std::atomic<bool> stalled = false;
  std::atomic<bool> failing = false;
};

struct TestCaller final : Caller {
  bool Gone() const override { return gone; }
  void Reply(const absl::Status& status) override {
    promise.set_value(status.code());
  }
  bool answered() const {
    return code.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  bool gone = false;
  std::promise<StatusCode> promise;
  std::shared_future<StatusCode> code = promise.get_future();
};

class DispatcherTest : public testing::Test {
 protected:
  void Start(DispatcherOptions options) {
    dispatcher_.emplace(options, ledger_, clock_, &journal_, metrics_,
                        [this](const absl::Status& /*cause*/) { ++failures_; });
  }
  // The job counts its run.
  TestCaller& Submit(Kind kind, bool gone = false) {
    TestCaller& caller = callers_.emplace_back();
    caller.gone = gone;
    dispatcher_->Submit(
        {.caller = &caller,
         .run = [this](Turn& /*turn*/) { return ++runs_, absl::OkStatus(); },
         .traits = {.kind = kind}});
    return caller;
  }
  void TearDown() override { journal_.Resume(); }

  Ledger ledger_;
  SteppedClock clock_;
  GatedJournal journal_;
  Metrics metrics_;
  std::atomic<int> runs_ = 0;
  std::atomic<int> failures_ = 0;
  std::deque<TestCaller> callers_;
  std::optional<Dispatcher> dispatcher_;
};

TEST_F(DispatcherTest, RunsEachThreadsJobsInOrderWithRisingTimes) {
  Start({});
  clock_.AdvanceOnEveryRead(Duration(1));
  constexpr size_t kThreads = 8;
  constexpr int kJobs = 1000;
  callers_.resize(kThreads * kJobs);
  std::vector<int> next(kThreads);
  Time last = Time::min();
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (size_t t = 0; t < kThreads; ++t) {
    threads.emplace_back([&, t] {
      for (int i = 0; i < kJobs; ++i) {
        dispatcher_->Submit({&callers_[t * kJobs + static_cast<size_t>(i)],
                             [&, t, i](Turn& turn) {
                               EXPECT_EQ(next[t]++, i);
                               EXPECT_LT(std::exchange(last, turn.now),
                                         turn.now);
                               return absl::OkStatus();
                             }});
      }
    });
  }
  threads.clear();
  dispatcher_->Stop();
  EXPECT_THAT(next, testing::Each(kJobs));
}

TEST_F(DispatcherTest,
       AStalledDiskHoldsRepliesAndFillsTheQueueButStopsNoDecision) {
  Start({.depth = 4});
  journal_.stalled = true;
  for (int i = 0; i < 4; ++i) Submit(Kind::kRequest);
  const TestCaller& refused = Submit(Kind::kRequest);
  ASSERT_TRUE(refused.answered());
  EXPECT_EQ(refused.code.get(), StatusCode::kUnavailable);
  for (int i = 0; i < 2; ++i) Submit(Kind::kFact);
  EXPECT_TRUE(Submit(Kind::kFact).answered())
      << "the facts' headroom has an end too";

  ASSERT_TRUE(Eventually([&] { return runs_ == 6; }));
  EXPECT_FALSE(callers_[0].answered());
  journal_.Resume();
  EXPECT_EQ(callers_[0].code.get(), StatusCode::kOk);
  EXPECT_EQ(callers_[6].code.get(), StatusCode::kOk);
  EXPECT_EQ(Submit(Kind::kRequest).code.get(), StatusCode::kOk);
}

TEST_F(DispatcherTest, OnlyAFactRunsAfterItsCallerHasGone) {
  Start({});
  EXPECT_EQ(Submit(Kind::kRequest, /*gone=*/true).code.get(),
            StatusCode::kCancelled);
  EXPECT_EQ(runs_, 0);
  EXPECT_EQ(Submit(Kind::kFact, /*gone=*/true).code.get(), StatusCode::kOk);
  EXPECT_EQ(runs_, 1);
}

TEST_F(DispatcherTest, NothingIsAcknowledgedAfterAFailedCommit) {
  Start({});
  journal_.failing = true;
  EXPECT_EQ(Submit(Kind::kRequest).code.get(), StatusCode::kUnavailable);
  journal_.failing = false;
  EXPECT_EQ(Submit(Kind::kFact).code.get(), StatusCode::kUnavailable);
  EXPECT_EQ(failures_, 1);
}

TEST_F(DispatcherTest, StopAnswersWhatIsQueuedAndRefusesTheRest) {
  Start({});
  for (int i = 0; i < 1000; ++i) Submit(Kind::kRequest);
  dispatcher_->Stop();
  EXPECT_EQ(runs_, 1000);
  EXPECT_TRUE(callers_.back().answered());
  EXPECT_EQ(Submit(Kind::kFact).code.get(), StatusCode::kUnavailable);
}

TEST_F(DispatcherTest, OtherJobsRunBetweenTheTurnsOfALongOne) {
  Start({});
  TestCaller& scan = callers_.emplace_back();
  dispatcher_->Submit({&scan, [this](Turn& turn) {
                         turn.again = runs_ < 3;
                         return absl::OkStatus();
                       }});
  for (int i = 0; i < 2; ++i) Submit(Kind::kRequest).code.wait();
  EXPECT_FALSE(scan.answered());
  Submit(Kind::kRequest);
  EXPECT_EQ(scan.code.get(), StatusCode::kOk);
}

TEST_F(DispatcherTest, IdleKeysAreFreedWithNoCallsAtAll) {
  Start({});
  Must(dispatcher_->Run([](Turn& turn) {
    turn.ledger.SetPolicies(Must(PolicySet::Single(1, std::chrono::seconds(1))),
                            turn.now);
    for (int i = 0; i < 50'000; ++i) {
      const std::string key = std::to_string(i);
      const Charge charge = {key, 1};
      Must(turn.ledger.Spend({{&charge, 1}}, turn.now, turn.decision));
    }
    return absl::OkStatus();
  }));
  const auto shows = [&](const char* line) {
    return Eventually(
        [&] { return metrics_.Render().find(line) != std::string::npos; });
  };
  ASSERT_TRUE(shows("\nbudgetd_keys 50000\n"));
  clock_.Advance(std::chrono::seconds(1));
  EXPECT_TRUE(shows("\nbudgetd_keys 0\n"));
}

}  // namespace
}  // namespace tokenbudget

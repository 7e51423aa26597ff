#include "client/lib/backlog.h"

#include <map>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/client/support.h"

namespace tokenbudget::client_internal {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using enum absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class BacklogTest : public testing::Test {
 protected:
  static Clock::time_point At(Clock::duration time) {
    return Clock::time_point(time);
  }

  void Add(CallPtr call, Clock::duration deadline) {
    call->deadline = At(deadline);
    call->Prepare(ids_);
    backlog_.Add(std::move(call));
  }

  void AddSpend(const std::string& key, Clock::duration deadline = 1h) {
    Add(MakeCall(Charging<v1::SpendRequest>(key, 1), options_,
                 [this, key](absl::StatusOr<v1::SpendResponse> answer) {
                   answers_.emplace(key, std::move(answer));
                 }),
        deadline);
  }

  v1::BatchRequest Send(Clock::duration now = 0s) {
    v1::BatchRequest sent;
    backlog_.Send(At(now), [&](const v1::BatchRequest& it) { sent = it; });
    return sent;
  }

  static std::vector<std::string> Keys(const v1::BatchRequest& request) {
    std::vector<std::string> keys;
    for (const auto& it : request.operations())
      keys.push_back(it.spend().key());
    return keys;
  }

  // Each result is what remains or, if negative, an error code.
  absl::Status Reply(const std::vector<int>& results) {
    v1::BatchResponse reply;
    for (const int result : results) {
      if (result < 0) {
        reply.add_results()->mutable_error()->set_code(-result);
      } else {
        reply.add_results()->mutable_spend()->set_remaining(result);
      }
    }
    return backlog_.Receive(reply);
  }

  ClientOptions options_;
  RequestIds ids_;
  Backlog backlog_{options_};
  std::map<std::string, absl::StatusOr<v1::SpendResponse>> answers_;
};

TEST_F(BacklogTest, IdsAreShortAndDifferBetweenCallsAndClients) {
  const std::string id = ids_.Mint();
  EXPECT_EQ(id.size(), 15);
  EXPECT_NE(id, ids_.Mint());
  EXPECT_NE(id, RequestIds().Mint());
}

TEST_F(BacklogTest, ALoneCallLeavesAtOnceAndWaitingCallsShareAMessage) {
  AddSpend("a");
  EXPECT_THAT(Keys(Send()), ElementsAre("a"));
  AddSpend("b");
  AddSpend("c");
  ASSERT_TRUE(backlog_.CanSend());
  EXPECT_THAT(Keys(Send()), ElementsAre("b", "c"));
}

TEST_F(BacklogTest, AMessageHoldsAtMostAThousandOperations) {
  for (int i = 0; i < 5000; ++i) AddSpend("a");
  EXPECT_EQ(Send().operations_size(), 1000);
}

TEST_F(BacklogTest, AMessageHoldsAtMostFourMebibytes) {
  for (int i = 0; i < 5; ++i) AddSpend(std::string(1 << 20, 'k'));
  EXPECT_EQ(Send().operations_size(), 3);
  EXPECT_EQ(Send().operations_size(), 2);
}

TEST_F(BacklogTest, ABatchIsNeverSplitAndKeepsItsOwnOmitLimits) {
  v1::BatchRequest batch;
  for (int i = 0; i < 1000; ++i) batch.add_operations();
  AddSpend("a");
  Add(MakeCall(v1::BatchRequest(batch), options_, nullptr), 1h);
  EXPECT_EQ(Send().operations_size(), 1);
  EXPECT_EQ(Send().operations_size(), 1000);

  batch.mutable_operations()->DeleteSubrange(1, 999);
  batch.set_omit_limits(true);
  AddSpend("b");
  Add(MakeCall(std::move(batch), options_, nullptr), 1h);
  EXPECT_FALSE(Send().omit_limits());
  EXPECT_TRUE(Send().omit_limits());
}

TEST_F(BacklogTest, ACallPastItsDeadlineIsNeverSent) {
  AddSpend("late", 1s);
  AddSpend("timely", 1s + 1ns);
  EXPECT_THAT(Keys(Send(1s)), ElementsAre("timely"));
  EXPECT_THAT(answers_.at("late"), FailsWith(kDeadlineExceeded, "not sent"));
}

TEST_F(BacklogTest, AReplyAfterOneDeadlineStillReachesTheOtherCalls) {
  AddSpend("a", 1s);
  AddSpend("b");
  Send();
  backlog_.Expire(At(1s - 1ns));
  EXPECT_THAT(answers_, IsEmpty());
  backlog_.Expire(At(1s));
  EXPECT_THAT(answers_.at("a"),
              FailsWith(kDeadlineExceeded, "may have been applied"));
  Must(Reply({9, 8}));
  EXPECT_EQ(Must(answers_.at("b")).remaining(), 8);
  EXPECT_TRUE(backlog_.empty());
}

TEST_F(BacklogTest, ACallIsSentAgainUnchangedUntilTheRetryHorizon) {
  AddSpend("a");
  const std::string first = Send(10s).operations(0).spend().SerializeAsString();
  backlog_.Resend(absl::UnavailableError("cut"));
  const v1::Operation again = Send(40s - 1ns).operations(0);
  EXPECT_EQ(again.spend().SerializeAsString(), first);
  EXPECT_EQ(again.timeout_ms(), (1h - 40s) / 1ms + 1);
  backlog_.Resend(absl::UnavailableError("cut"));
  EXPECT_THAT(Keys(Send(40s)), IsEmpty());
  EXPECT_THAT(answers_.at("a"), FailsWith(kUnavailable, "retry horizon"));
}

TEST_F(BacklogTest, OnlyAnOverloadedOperationIsTriedAgain) {
  for (const char* key : {"done", "busy", "full"}) AddSpend(key);
  Send();
  EXPECT_EQ(Reply({5, -static_cast<int>(kUnavailable),
                   -static_cast<int>(kResourceExhausted)})
                .code(),
            kUnavailable);
  EXPECT_TRUE(answers_.at("done").ok());
  EXPECT_THAT(answers_.at("full"), FailsWith(kResourceExhausted, ""));
  EXPECT_THAT(Keys(Send()), ElementsAre("busy"));
}

TEST_F(BacklogTest, ABatchSendsAgainWhatWasUnavailableAndKeepsTheRest) {
  constexpr int kBusy = -static_cast<int>(kUnavailable);
  v1::BatchRequest batch;
  for (const char* key : {"never", "served", "later"}) {
    *batch.add_operations()->mutable_spend() =
        Charging<v1::SpendRequest>(key, 1);
  }
  absl::StatusOr<v1::BatchResponse> answer;
  Add(MakeCall(std::move(batch), options_,
               [&](absl::StatusOr<v1::BatchResponse> it) {
                 answer = std::move(it);
               }),
      5s);
  const std::string id = Send().operations(2).spend().request_id();
  EXPECT_EQ(Reply({kBusy, 5, kBusy}).code(), kUnavailable);
  const v1::BatchRequest again = Send();
  ASSERT_THAT(Keys(again), ElementsAre("never", "later"));
  EXPECT_EQ(again.operations(1).spend().request_id(), id);
  EXPECT_EQ(Reply({kBusy, 7}).code(), kUnavailable);

  backlog_.Expire(At(5s));
  ASSERT_TRUE(answer.ok());
  EXPECT_THAT(answer->results(0).error().message(),
              testing::HasSubstr("may have been applied"));
  EXPECT_EQ(answer->results(1).spend().remaining(), 5);
  EXPECT_EQ(answer->results(2).spend().remaining(), 7);
  EXPECT_TRUE(backlog_.empty());
}

TEST_F(BacklogTest, AReplyOfTheWrongLengthAnswersNothing) {
  AddSpend("a");
  Send();
  EXPECT_EQ(Reply({1, 2}).code(), kInternal);
  EXPECT_THAT(answers_, IsEmpty());
}

TEST_F(BacklogTest, CallsBeyondMaxPendingAreRefused) {
  options_.max_pending = 2;
  for (const char* key : {"a", "b", "c"}) AddSpend(key);
  EXPECT_THAT(answers_.at("c"), FailsWith(kResourceExhausted, "max_pending"));
  EXPECT_THAT(Keys(Send()), ElementsAre("a", "b"));
}

}  // namespace
}  // namespace tokenbudget::client_internal

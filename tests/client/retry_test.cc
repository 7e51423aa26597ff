// The client against the real server, through a network that fails.

#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/client/support.h"
#include "tests/support/faulty_proxy.h"
#include "tests/support/process.h"
#include "tests/support/test_server.h"

namespace tokenbudget {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using enum absl::StatusCode;

class RetryTest : public testing::Test {
 protected:
  int64_t Left(const std::string& key) {
    return Must(direct_.Remaining(key)).remaining();
  }

  TestServer server_{OptionsWithLimit(10, 60s)};
  Client direct_ = Connect(server_.address());
  FaultyProxy proxy_{server_.address()};
  ClientOptions options_ = PatientOptions(proxy_.address());
  Client client_ = Must(Client::Create(options_));
};

TEST_F(RetryTest, TenThousandSpendsAreEachChargedOnceThoughRepliesAreDropped) {
  constexpr int kSpends = 10'000;
  constexpr int kAtOnce = 100;
  proxy_.DropEvery(7);
  int replayed = 0;
  for (int first = 0; first < kSpends; first += kAtOnce) {
    std::vector<Later<v1::SpendResponse>> answers(kAtOnce);
    for (int i = 0; i < kAtOnce; ++i) {
      client_.SpendAsync(std::to_string(first + i), 1, answers[i].callback());
    }
    for (auto& later : answers) {
      const v1::SpendResponse answer = Must(later.Get());
      ASSERT_TRUE(answer.accepted());
      if (answer.replayed()) ++replayed;
    }
  }
  EXPECT_GE(replayed, kSpends / kAtOnce / 7);
  for (int i = 0; i < kSpends; ++i) ASSERT_EQ(Left(std::to_string(i)), 9) << i;
}

TEST_F(RetryTest, EveryKindOfWriteIsAppliedOnce) {
  Must(client_.Remaining("a"));
  // From here on, each call's first reply is an even one.
  proxy_.DropEvery(2);
  const ClientReservation reservation = Must(client_.Reserve("a", 2));
  EXPECT_TRUE(reservation.response().replayed());
  EXPECT_TRUE(Must(reservation.Settle(3)).replayed());
  EXPECT_TRUE(Must(client_.Record("a", 1)).replayed());
  v1::BatchRequest batch;
  *batch.add_operations()->mutable_spend() = Charging<v1::SpendRequest>("a", 1);
  EXPECT_TRUE(Must(client_.Batch(batch)).results(0).spend().replayed());
  EXPECT_EQ(Left("a"), 5);
}

TEST_F(RetryTest, AResetIsNotRepeated) {
  proxy_.DropEvery(1);
  EXPECT_THAT(client_.admin().ResetKey("a"), FailsWith(kUnavailable, ""));
  EXPECT_EQ(proxy_.replies(), 1);
}

TEST_F(RetryTest, NothingIsRepeatedPastTheRetryHorizon) {
  options_.retry_horizon = 0s;
  proxy_.DropEvery(1);
  EXPECT_THAT(Must(Client::Create(options_)).Spend("a", 1),
              FailsWith(kUnavailable, "may have been applied"));
  EXPECT_EQ(proxy_.replies(), 1);
}

TEST_F(RetryTest, ADeadlineHoldsWhileTheServerIsSilent) {
  Must(client_.Remaining("a"));
  proxy_.Hold(true);
  EXPECT_THAT(client_.Spend("a", 1, 20ms), FailsWith(kDeadlineExceeded, ""));
  proxy_.Hold(false);
  EXPECT_EQ(Must(client_.Spend("b", 4)).remaining(), 6);
}

TEST_F(RetryTest, CallsWaitOutAnOutageUnlessTheyExpire) {
  proxy_.SwitchTo("");
  Later<v1::SpendResponse> patient;
  client_.SpendAsync("a", 1, patient.callback());
  EXPECT_THAT(client_.Spend("a", 5, 20ms),
              FailsWith(kDeadlineExceeded, "not sent"));
  ASSERT_TRUE(Eventually([&] { return proxy_.connections() >= 2; }));
  proxy_.SwitchTo(server_.address());
  EXPECT_EQ(Must(patient.Get()).remaining(), 9);
  EXPECT_EQ(Left("a"), 9);
}

TEST_F(RetryTest, AClientMayChooseToFailAtOnceInAnOutage) {
  options_.wait_for_server = false;
  proxy_.SwitchTo("");
  EXPECT_THAT(Must(Client::Create(options_)).Spend("a", 1),
              FailsWith(kUnavailable, proxy_.address()));
}

TEST_F(RetryTest, TheFirstCallAfterARestartSucceeds) {
  Must(client_.Spend("a", 1));
  TestServer next(OptionsWithLimit(20, 60s));
  proxy_.SwitchTo(next.address());
  server_.server().Stop();
  EXPECT_EQ(Must(client_.Spend("a", 1)).remaining(), 19);
}

TEST_F(RetryTest, DestructionCancelsWhatOutlastsTheTimeout) {
  options_.timeout = 10ms;
  proxy_.Hold(true);
  Later<v1::SpendResponse> answer;
  Must(Client::Create(options_)).SpendAsync("a", 1, answer.callback(), 1h);
  EXPECT_THAT(answer.Get(), FailsWith(kCancelled, "destroyed"));
}

}  // namespace
}  // namespace tokenbudget

#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/replay/replay.h"
#include "client/replay/trace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/config/config.h"
#include "tests/support/must.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"
#include "tests/support/test_server.h"
#include "tokenbudget/v1/budget.grpc.pb.h"

namespace tokenbudget::replay {
namespace {

using ::testing::HasSubstr;

constexpr const char* kConfig = R"(default_policy: usual
policies:
  usual:
    limits: [{tokens: 200_000, window: 60s}]
  tiered:
    keys: [k0]
    limits:
      - {tokens: 90_000, window: 10s}
      - {requests: 5, window: 20s}
      - {tokens: 900_000, window: 10m, resolution: 1m}
  trial:
    shadow: true
    limits: [{tokens: 50_000, window: 30s}]
)";

// Times are on a coarse grid, so that many are equal or one window apart, and a
// little out of order.
std::string SyntheticLog(unsigned seed) {
  std::mt19937 random(seed);
  std::string log = "time,key,tokens,policy\n";
  for (int row = 0; row < 2000; ++row) {
    const int64_t tokens = static_cast<int64_t>(random() % 60'000) - 1000;
    absl::StrAppend(&log, 1'700'000'000 + row + random() % 5, ".3,k",
                    random() % 4, ",", tokens,
                    random() % 10 == 0 ? ",trial\n" : ",\n");
  }
  return log;
}

v1::Reason OnTheWire(Reason reason) {
  if (reason == Reason::kExhausted) return v1::EXHAUSTED;
  if (reason == Reason::kAboveLimit) return v1::ABOVE_LIMIT;
  return reason == Reason::kNegative ? v1::NEGATIVE : v1::REASON_UNSPECIFIED;
}

// Set TOKENBUDGET_TRACE to the path of a log to check that one instead.
TEST(ReplayAndServer, MakeTheSameDecisions) {
  const char* const path = std::getenv("TOKENBUDGET_TRACE");
  const unsigned seed = std::random_device()();
  SCOPED_TRACE(path != nullptr ? path : absl::StrCat("seed ", seed));
  std::istringstream log(path != nullptr ? ReadFile(path) : SyntheticLog(seed));
  TraceOptions options;
  options.read_policies = true;
  const Trace trace = Must(ReadTrace(log, "log", options));

  TestServer server(OptionsWithConfig(kConfig));
  const auto stub = v1::BudgetService::NewStub(grpc::CreateChannel(
      server.address(), grpc::InsecureChannelCredentials()));
  const auto ask_server = [&](const Row& row, const Decision& decision) {
    // The steps of a `resolution` are counted from the clock's zero.
    server.clock().Set(row.time);
    v1::SpendRequest request;
    request.set_key(trace.keys[row.key]);
    request.set_tokens(row.tokens);
    request.set_policy(trace.policies[row.policy]);
    grpc::ClientContext context;
    v1::SpendResponse reply;
    EXPECT_EQ(stub->Spend(&context, request, &reply).error_message(), "");
    EXPECT_EQ(reply.accepted(), decision.accepted);
    EXPECT_EQ(reply.shadow_denied(), decision.shadow_denied);
    EXPECT_EQ(reply.reason(), OnTheWire(decision.reason));
    EXPECT_EQ(reply.remaining(), decision.remaining);
    EXPECT_EQ(std::chrono::seconds(reply.retry_after().seconds()) +
                  Duration(reply.retry_after().nanos()),
              decision.retry_after);
    return HasFailure() ? absl::InternalError(absl::StrCat("line ", row.line))
                        : absl::OkStatus();
  };
  const Config config = Must(ParseConfig(kConfig, "config"));
  const Outcome outcome = Must(Replay(trace, config.policies, ask_server));
  EXPECT_GT(outcome.total.accepted, 0);
  EXPECT_GT(outcome.total.denied(), 0);
}

TEST(Budgetctl, ReplaysWithOptionsOnEitherSideOfTheFile) {
  const TempDir folder;
  Process replay(
      {ProgramPath("budgetctl"), "replay", "--tokens-column", "a",
       "--tokens-column", "b",
       folder.Write("log", "time,a,b\n0,3,3\n59999,3,2\n60000,5,5\n"),
       "--time-unit", "ms", "--limit", "10", "--window", "1m", "--json"});
  EXPECT_EQ(replay.Wait(), 0);
  EXPECT_THAT(replay.out(), HasSubstr(R"("requests":3,"accepted":2,)"));
  EXPECT_EQ(replay.err(), "");
}

TEST(Budgetctl, ReplayExitsWithTwoAndOneLineForABadRow) {
  const TempDir folder;
  const std::string log = folder.Write("log", "time,tokens\n0,1\n1,\n");
  Process replay({ProgramPath("budgetctl"), "replay", log, "--limit", "10",
                  "--window", "1m"});
  EXPECT_EQ(replay.Wait(), 2);
  EXPECT_EQ(replay.out(), "");
  EXPECT_EQ(replay.err(),
            absl::StrCat(
                "budgetctl: ", log,
                ":3: column \"tokens\": it is empty; write 0 for no tokens\n"));
}

}  // namespace
}  // namespace tokenbudget::replay

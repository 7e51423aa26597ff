// The judge must pass a true history and see each way of bending it.

#include "tests/faults/judge.h"

#include "gmock/gmock.h"
#include "server/config/config.h"
#include "tests/support/model.h"
#include "tests/support/must.h"

namespace tokenbudget::faults {
namespace {

using std::chrono::seconds;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;

class FaultJudge : public testing::Test {
 protected:
  // Spends of 5 and 4 that fit and one of 3 that does not, a second apart.
  FaultJudge() {
    Model model;
    model.Run({.kind = Op::Kind::kReload, .policies = rules_.policies}, Time());
    for (const int tokens : {5, 4, 3}) {
      const seconds now(attempts_.size());
      Attempt& attempt = attempts_.emplace_back();
      attempt.op.parts = {{kStrict, tokens}};
      attempt.sent = attempt.returned = now;
      attempt.time = Time(now);
      attempt.sequence = attempts_.size();
      attempt.answer = model.Run(attempt.op, attempt.time);
      if (attempt.answer.accepted) {
        changes_.push_back({.time = attempt.time, .tokens = tokens});
      }
    }
  }

  std::vector<std::string> Violations() const {
    return Judge({attempts_, changes_}, rules_).violations;
  }

  const Rules rules_ = {
      Must(ParseConfig("default_policy: p\npolicies: {p: {limits: "
                       "[{name: a, tokens: 10, window: 1m}]}}",
                       "test"))
          .policies,
      {}};
  std::vector<Attempt> attempts_;
  std::vector<Change> changes_;
};

TEST_F(FaultJudge, AnUnansweredCallCountsOnlyIfItIsInTheLog) {
  EXPECT_THAT(Violations(), IsEmpty());
  attempts_[1].status = absl::UnavailableError("");
  EXPECT_THAT(Violations(), IsEmpty());
  changes_.pop_back();
  EXPECT_THAT(Violations(), ElementsAre(StartsWith("model")));
}

TEST_F(FaultJudge, SeesALostEffect) {
  changes_.pop_back();
  EXPECT_THAT(Violations(), ElementsAre(StartsWith("lost")));
}

TEST_F(FaultJudge, SeesADoubledEffect) {
  changes_.push_back({.time = Time(seconds(9)), .tokens = 4});
  EXPECT_THAT(Violations(), ElementsAre(StartsWith("doubled")));
}

TEST_F(FaultJudge, SeesARetryThatIsChargedAgain) {
  attempts_[1].op.request_id = "id";
  attempts_[2] = attempts_[1];
  attempts_[2].status = absl::UnavailableError("");
  changes_.push_back({.time = Time(seconds(2)), .tokens = 4});
  EXPECT_THAT(Violations(), ElementsAre(StartsWith("model")));
}

TEST_F(FaultJudge, SeesAWindowOverItsLimit) {
  attempts_[2].answer.accepted = true;
  EXPECT_THAT(Violations(), Contains(StartsWith("window")));
}

TEST_F(FaultJudge, SeesAStaleAnswer) {
  attempts_[1].sent = attempts_[1].returned = seconds(3);
  EXPECT_THAT(Violations(), Contains(StartsWith("order")));
}

TEST_F(FaultJudge, SeesLedgerTimeRunAhead) {
  attempts_[2].time += Duration(1);
  EXPECT_THAT(Violations(), Contains(StartsWith("time")));
}

TEST_F(FaultJudge, SeesAnErrorThatNoFaultExplains) {
  attempts_[2].status = absl::InternalError("");
  EXPECT_THAT(Violations(), ElementsAre(StartsWith("error")));
}

}  // namespace

}  // namespace tokenbudget::faults

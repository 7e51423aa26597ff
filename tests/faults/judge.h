#ifndef TESTS_FAULTS_JUDGE_H_
#define TESTS_FAULTS_JUDGE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tests/support/operation.h"

namespace tokenbudget::faults {

// One try at an operation, as its client saw it.
struct Attempt {
  // No two operations have the same amount, other than retries. A reservation
  // is settled by one operation at most.
  Op op;
  std::string tag = {};  // Of all its keys.
  // By the test's own clock.
  Duration first_sent{};  // Of the operation's first attempt.
  Duration sent{};
  Duration returned{};
  absl::Status status = {};
  // Only if the status is OK.
  Answer answer = {};
  Time time = {};
  uint64_t sequence = 0;
};

// Whether a call that ended so may or may not have taken effect. CANCELLED is
// gRPC's own answer to a call that arrives as a server shuts down.
inline bool IsInDoubt(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status);
}

// A change that the log holds.
struct Change {
  enum class Kind : uint8_t { kCharge, kSettlement, kTakeover };

  Kind kind = Kind::kCharge;
  Time time;
  int64_t tokens = 0;       // Of a charge.
  Handle reservation = {};  // That a charge made, or that was settled.
  Duration total_outage{};  // As of a takeover.
};

// What happened on one partition.
struct History {
  std::vector<Attempt> attempts;
  std::vector<Change> changes;
};

struct Rules {
  std::shared_ptr<const PolicySet> policies;  // One policy, for every key.
  LedgerOptions ledger;
};

// Keys that begin with this get nothing but Spend, so are never in debt.
inline constexpr char kStrict[] = "strict";

struct Findings {
  // Each begins with its kind, such as "lost: ".
  std::vector<std::string> violations;
  int accepted = 0;  // Answers that changed something.
  int denied = 0;
  int replayed = 0;
  int unknown = 0;             // Attempts that were not answered,
  int applied_unanswered = 0;  // and those of them that took effect.
};

// Checks every answer against the model, in the order of their sequence
// numbers, and that order and their times against the test's clock. The log
// serves only to learn which unanswered attempts took effect, and when.
Findings Judge(const History& history, const Rules& rules);

}  // namespace tokenbudget::faults

#endif  // TESTS_FAULTS_JUDGE_H_

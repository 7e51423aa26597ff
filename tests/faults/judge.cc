#include "tests/faults/judge.h"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "tests/support/model.h"

namespace tokenbudget::faults {
namespace {

// Names an operation that changes something, in a request and in the log.
using Name = std::pair<Change::Kind, uint64_t>;

Name NameOf(const Op& op) {
  if (op.kind == Op::Kind::kSettle) {
    return {Change::Kind::kSettlement, op.reservation.serial};
  }
  return {Change::Kind::kCharge, op.parts[0].tokens};
}

Name NameOf(const Change& change) {
  return {change.kind, change.kind == Change::Kind::kSettlement
                           ? change.reservation.serial
                           : change.tokens};
}

bool Changes(const Op& op, const Answer& answer) {
  return op.kind != Op::Kind::kRemaining &&
         answer.code == absl::StatusCode::kOk && answer.accepted &&
         !answer.replayed;
}

class Trial {
 public:
  explicit Trial(const Rules& rules) : rules_(rules) {}

  Findings Run(const History& history) {
    for (const Change& change : history.changes) {
      logged_.emplace(NameOf(change), change.time);
    }
    for (const Attempt& attempt : history.attempts) Classify(attempt);
    std::ranges::sort(answered_, {}, &Attempt::sequence);
    CheckOrder();
    CheckWindows();
    CheckAnswers(Merge(history.changes));
    return findings_;
  }

 private:
  // An answer, a change that nobody was told of, or a takeover.
  struct Step {
    Time time;
    const Attempt* attempt = nullptr;
    const Change* change = nullptr;
  };

  template <typename... Details>
  void Report(const char* kind, const Attempt& attempt,
              const Details&... details) {
    std::ostringstream text;
    text << kind << ": " << attempt.tag << ' ' << attempt.op << ", sequence "
         << attempt.sequence << ", time "
         << attempt.time.time_since_epoch().count() << ": ";
    (text << ... << details);
    findings_.violations.push_back(text.str());
  }

  void Classify(const Attempt& attempt) {
    const absl::Status& status = attempt.status;
    if (status.ok()) {
      answered_.push_back(&attempt);
      findings_.accepted += Changes(attempt.op, attempt.answer);
      findings_.denied += !attempt.answer.accepted;
      findings_.replayed += attempt.answer.replayed;
    } else if (IsInDoubt(status)) {
      unanswered_.emplace(NameOf(attempt.op), &attempt);
      ++findings_.unknown;
    } else if (!absl::IsNotFound(status) || !MayBeForgotten(attempt)) {
      Report("error", attempt, status);
    }
  }

  // Whether it retries a Settle that took effect an id horizon ago.
  bool MayBeForgotten(const Attempt& attempt) const {
    const auto settled = logged_.lower_bound({NameOf(attempt.op), Time::min()});
    return attempt.op.kind == Op::Kind::kSettle && settled != logged_.end() &&
           settled->first == NameOf(attempt.op) &&
           attempt.returned - attempt.first_sent >= rules_.ledger.id_horizon;
  }

  void CheckOrder() {
    const Attempt* previous = nullptr;
    Duration latest_sent = Duration::min();
    // Ledger time was at most this far ahead of the test's clock.
    Duration lead = Duration::max();
    for (const Attempt* attempt : answered_) {
      if (previous != nullptr && (attempt->sequence == previous->sequence ||
                                  attempt->time < previous->time)) {
        Report("order", *attempt, "its sequence repeats or its time goes back");
      }
      if (attempt->returned < latest_sent) {
        Report("order", *attempt, "it follows a call made after it returned");
      }
      const Duration time = attempt->time.time_since_epoch();
      if (time - attempt->returned > lead) {
        Report("time", *attempt, "the ledger gained ",
               (time - attempt->returned - lead).count(), " ns on real time");
        lead = Duration::max();
      }
      lead = std::min(lead, time - attempt->sent);
      latest_sent = std::max(latest_sent, attempt->sent);
      previous = attempt;
    }
  }

  // By the test's clock alone, so it trusts neither the model nor ledger time.
  void CheckWindows() {
    std::map<std::string, std::vector<const Attempt*>> spends;
    for (const Attempt* attempt : answered_) {
      if (attempt->op.kind == Op::Kind::kSpend &&
          attempt->op.parts[0].key.starts_with(kStrict) &&
          Changes(attempt->op, attempt->answer)) {
        spends[attempt->op.parts[0].key].push_back(attempt);
      }
    }
    for (const auto& [key, accepted] : spends) {
      for (const Limit& limit : rules_.policies->policies()[0].limits) {
        for (const Attempt* first : accepted) {
          CheckWindow(*first, accepted, limit);
        }
      }
    }
  }

  void CheckWindow(const Attempt& first,
                   const std::vector<const Attempt*>& accepted,
                   const Limit& limit) {
    int64_t used = 0;
    for (const Attempt* other : accepted) {
      if (other->sent >= first.sent &&
          other->returned < first.sent + limit.window) {
        used += limit.meter == Meter::kTokens ? other->op.parts[0].tokens : 1;
      }
    }
    if (used > limit.amount) {
      Report("window", first, used, " granted under ", limit.name);
    }
  }

  std::vector<Step> Merge(const std::vector<Change>& changes) {
    std::vector<Step> steps;
    std::set<std::pair<Name, Time>> acknowledged;
    for (const Attempt* attempt : answered_) {
      steps.push_back({.time = attempt->time, .attempt = attempt});
      if (!Changes(attempt->op, attempt->answer)) continue;
      const std::pair change(NameOf(attempt->op), attempt->time);
      acknowledged.insert(change);
      if (!logged_.contains(change)) Report("lost", *attempt, "not in the log");
    }
    for (const Change& change : changes) {
      if (change.kind == Change::Kind::kTakeover) {
        steps.push_back({.time = change.time, .change = &change});
      } else if (acknowledged.erase({NameOf(change), change.time}) > 0) {
        continue;
      } else if (const auto cause = unanswered_.extract(NameOf(change))) {
        steps.push_back({change.time, cause.mapped(), &change});
        ++findings_.applied_unanswered;
      } else {
        findings_.violations.push_back("doubled: the log has " +
                                       std::to_string(NameOf(change).second) +
                                       " more often than it was sent");
      }
    }
    std::ranges::stable_sort(steps, {}, &Step::time);
    return steps;
  }

  // Tags share no key, so each has a model, which stays small.
  void CheckAnswers(const std::vector<Step>& steps) {
    struct Tag {
      Model model;
      Duration outage{};
      bool agrees = true;
    };
    Model fresh(rules_.ledger);
    fresh.Run({.kind = Op::Kind::kReload, .policies = rules_.policies}, Time());
    std::map<std::string, Tag> tags;
    Duration outage{};
    for (const auto& [time, attempt, change] : steps) {
      if (attempt == nullptr) {
        outage = std::max(outage, change->total_outage);
        continue;
      }
      Tag& tag = tags.try_emplace(attempt->tag, Tag{fresh}).first->second;
      if (!tag.agrees) continue;
      tag.model.Outage(outage - std::exchange(tag.outage, outage));
      const Answer expected =
          tag.model.Run(attempt->op, time,
                        change != nullptr ? change->reservation
                                          : attempt->answer.reservation);
      tag.agrees = change != nullptr ? Changes(attempt->op, expected)
                                     : attempt->answer == expected;
      if (tag.agrees) continue;
      if (change != nullptr) {
        Report("model", *attempt, "it took effect, but expected ", expected);
      } else {
        Report("model", *attempt, attempt->answer, ", but expected ", expected);
      }
    }
  }

  const Rules& rules_;
  std::set<std::pair<Name, Time>> logged_;
  std::vector<const Attempt*> answered_;
  std::multimap<Name, const Attempt*> unanswered_;
  Findings findings_;
};

}  // namespace

Findings Judge(const History& history, const Rules& rules) {
  return Trial(rules).Run(history);
}

}  // namespace tokenbudget::faults

#include "server/queue/desk.h"

#include <utility>

#include "server/queue/batch_thread.h"
#include "server/queue/gathering.h"

namespace tokenbudget {
namespace {

// Each round of sweeping does this many slices, and one more for each that
// freed something.
constexpr int kSlicesPerRound = 64;

}  // namespace

Desk::Desk(Parts parts, std::atomic<size_t>& depth)
    : clock_(parts.clock),
      journal_(parts.journal),
      on_failure_(std::move(parts.on_failure)),
      depth_(depth),
      turn_(std::move(parts.turn)) {
  if (journal_ != nullptr) commit_thread_ = std::jthread(&Desk::Commit, this);
}

Desk::~Desk() { uncommitted_.Close(); }

Turn& Desk::BeginTurn() {
  turn_.again = false;
  turn_.now = clock_.Now();
  return turn_;
}

bool Desk::Run(QueuedJob& queued) {
  const bool gone = queued.job.caller->Gone();
  if (gone) {
    queued.status = absl::CancelledError("the caller gave up before its turn");
  }
  if (!gone || queued.job.traits.kind == Job::Kind::kFact) {
    turn_.refusal = std::move(queued.status);
    turn_.submitted = active_at_ = queued.submitted;
    queued.status = queued.job.run(BeginTurn());
    if (turn_.again) return false;
  }
  finished_.push_back(std::move(queued));
  return true;
}

void Desk::HandOver() {
  if (finished_.empty()) return;
  if (journal_ == nullptr) {
    return Answer(finished_, absl::OkStatus(),
                  std::chrono::steady_clock::now());
  }
  journal_->EndGroup();
  uncommitted_.PushAll(finished_);
}

bool Desk::Sweep(std::chrono::steady_clock::time_point now, Duration interval,
                 bool idle) {
  if (sweep_slices_ == 0) {
    if (now - active_at_ >= interval) {
      active_at_ = now;
      BeginTurn();
    } else if (turn_.now == Time::min() || turn_.now < next_sweep_) {
      return false;
    }
    next_sweep_ = turn_.now + interval;
    // The partitions of a node share one allowance.
    sweep_slices_ =
        kSlicesPerRound / static_cast<int>(turn_.placement != nullptr
                                               ? turn_.placement->partitions()
                                               : 1);
  }
  // On one core, a batch thread with replies to send or calls to read cannot
  // preempt this one, so it is let in first.
  static const bool kHasOneCore = HasOneCore();
  if (kHasOneCore) std::this_thread::yield();
  if (!turn_.ledger.state().Sweep(turn_.now)) {
    --sweep_slices_;
  } else if (idle && !kHasOneCore) {
    // On a shared core, a mass expiry would keep the ports from reading calls.
    std::this_thread::yield();
  }
  if (sweep_slices_ == 0 && journal_ != nullptr) journal_->EndGroup();
  return true;
}

void Desk::Commit() {
  BecomeBatchThread("commit");
  absl::Status failure;
  std::vector<QueuedJob> batch;
  std::vector<QueuedJob> next;
  Gathering gathering;
  while (uncommitted_.TakeAll(
      batch, batch.empty() ? std::chrono::seconds(1) : Duration::zero())) {
    gathering.Complete(uncommitted_, batch);
    auto now = std::chrono::steady_clock::now();
    if (failure.ok()) {
      if (const absl::Status status = journal_->Commit(); !status.ok()) {
        failure = absl::UnavailableError(
            "the commit to the journal or to etcd failed; the call may have "
            "been applied");
        failed_ = true;
        on_failure_(status);
      }
      const auto started = std::exchange(now, std::chrono::steady_clock::now());
      if (!batch.empty()) turn_.metrics.ObserveSync(now - started);
      uncommitted_.TakeAll(next, Duration::zero());
      gathering.Expect(batch.size(), next.size(), now - started);
    }
    Answer(batch, failure, now);
    batch.swap(next);
  }
}

void Desk::Answer(std::vector<QueuedJob>& jobs, const absl::Status& failure,
                  std::chrono::steady_clock::time_point now) {
  Metrics& metrics = turn_.metrics;
  metrics.ObserveLatencies(jobs.size(),
                           [&](size_t i) { return now - jobs[i].submitted; });
  size_t weight = 0;
  for (const QueuedJob& queued : jobs) weight += queued.job.traits.weight;
  depth_.fetch_sub(weight, std::memory_order_relaxed);
  for (const QueuedJob& queued : jobs) {
    queued.job.Answer(failure.ok() ? queued.status : failure, metrics);
  }
  jobs.clear();
}

}  // namespace tokenbudget

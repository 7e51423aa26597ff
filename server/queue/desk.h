#ifndef SERVER_QUEUE_DESK_H_
#define SERVER_QUEUE_DESK_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "server/clock/clock.h"
#include "server/journal/journal.h"
#include "server/queue/handoff.h"
#include "server/queue/job.h"

namespace tokenbudget {

// A job in the queue.
struct QueuedJob {
  Job job;
  PartitionId partition = kNoPartition;
  std::chrono::steady_clock::time_point submitted;
  // Before its turn: whether it came in on the facts' headroom. After: its
  // result.
  absl::Status status;
};

// One ledger in service. Jobs take their turns at it on the ledger thread, and
// its own commit thread makes each batch durable and replies, while the ledger
// thread goes on with the next. With no journal there is no such thread, and
// the ledger thread replies. Only the ledger thread calls its methods.
class Desk {
 public:
  // What the references point to must outlive the desk, and nothing else may
  // use the ledger meanwhile.
  struct Parts {
    Turn turn;
    Clock& clock;
    Journal* journal = nullptr;  // Null for a ledger in memory.
    // If the journal fails, this is called once, on the commit thread, and
    // every reply from then on is UNAVAILABLE.
    std::function<void(const absl::Status&)> on_failure;
  };

  // Each job's weight is taken off `depth` as it is answered.
  Desk(Parts parts, std::atomic<size_t>& depth);
  // Returns when all that was handed over is answered. Any thread.
  ~Desk();

  Ledger& ledger() { return turn_.ledger; }
  Lookahead& lookahead() { return turn_.lookahead; }
  bool failed() const { return failed_.load(std::memory_order_relaxed); }

  // Reads the clock.
  Turn& BeginTurn();
  // Returns whether the job is finished. If so, it is moved from.
  bool Run(QueuedJob& queued);
  // Ends the group, and has the finished jobs answered.
  void HandOver();
  // Sweeps one slice if one is due, and returns whether it was. A round is due
  // every `interval`; with no calls coming, it reads the clock.
  bool Sweep(std::chrono::steady_clock::time_point now, Duration interval,
             bool idle);

 private:
  void Commit();
  // Empties `jobs`. A `failure` replaces their own results.
  void Answer(std::vector<QueuedJob>& jobs, const absl::Status& failure,
              std::chrono::steady_clock::time_point now);

  Clock& clock_;
  Journal* const journal_;
  const std::function<void(const absl::Status&)> on_failure_;
  std::atomic<size_t>& depth_;
  std::atomic<bool> failed_ = false;
  Handoff<QueuedJob> uncommitted_;

  Turn turn_;
  std::vector<QueuedJob> finished_;
  std::chrono::steady_clock::time_point active_at_ =
      std::chrono::steady_clock::now();
  Time next_sweep_ = Time::min();
  int sweep_slices_ = 0;  // Left to do in this round.

  std::jthread commit_thread_;
};

}  // namespace tokenbudget

#endif  // SERVER_QUEUE_DESK_H_

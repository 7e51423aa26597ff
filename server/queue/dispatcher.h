#ifndef SERVER_QUEUE_DISPATCHER_H_
#define SERVER_QUEUE_DISPATCHER_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/ledger/ledger.h"
#include "server/clock/clock.h"
#include "server/journal/journal.h"
#include "server/metrics/metrics.h"
#include "server/queue/desk.h"
#include "server/queue/handoff.h"
#include "server/queue/job.h"

namespace tokenbudget {

struct DispatcherOptions {
  // Whether a job may join a queue in which jobs of this weight wait. All but
  // plain requests get half as much room again.
  bool Admits(size_t ahead, Job::Kind kind) const {
    return ahead < depth || kind == Job::Kind::kControl ||
           (kind != Job::Kind::kRequest && ahead < depth + (depth + 1) / 2);
  }

  // The weight of the jobs that are submitted and not yet answered.
  size_t depth = 16384;
  // How often expired state is swept.
  Duration sweep_interval = std::chrono::milliseconds(100);
};

// The one queue, and the ledger thread, which runs jobs in order and reads the
// clock once for each. A job goes to the desk of its caller's partition, or
// with none to the node's own. That is a single server's only desk; in a
// cluster it holds the policies and no keys.
class Dispatcher {
 public:
  // These make the node's own desk, on the terms of Desk::Parts.
  Dispatcher(DispatcherOptions options, Ledger& ledger, Clock& clock,
             Journal* journal, Metrics& metrics,
             std::function<void(const absl::Status&)> on_failure);
  ~Dispatcher() { Stop(); }

  // Never blocks. A refusal is replied before it returns. A job for a partition
  // that is not open is answered ABORTED, having changed nothing. Thread-safe.
  void Submit(Job job);
  // The same, but a refusal is returned and the caller gets no reply.
  absl::Status TrySubmit(Job& job);

  // These wait for the ledger thread, so they are not for a transport's.

  // Runs a control job at the node's own desk.
  absl::Status Run(std::function<absl::Status(Turn&)> run);
  // Begins to serve `parts.turn.partition`, under the node's policies.
  void Open(Desk::Parts parts);
  // Returns once the partition's parts are no longer in use. Every partition
  // must be closed before Stop.
  void Close(PartitionId partition);

  // Gives `visit` a turn at each open partition. Ledger thread only.
  void VisitPartitions(absl::FunctionRef<void(Turn&)> visit);

  // Refuses new jobs, and returns when the queued ones are answered.
  void Stop();

  size_t depth() const { return depth_.load(std::memory_order_relaxed); }

 private:
  void Decide();
  // Null if it is not being served.
  Desk* DeskOf(PartitionId partition) const;
  void Prefetch(const std::vector<QueuedJob>& batch, size_t next) const;
  void HandOver();
  // Returns whether it swept a slice.
  bool Sweep(bool idle);

  const DispatcherOptions options_;
  Metrics& metrics_;
  std::atomic<size_t> depth_ = 0;
  Handoff<QueuedJob> undecided_;

  // The ledger thread's.
  std::unique_ptr<Desk> own_;
  std::array<std::unique_ptr<Desk>, kMaxPartitions> partitions_;
  std::vector<Desk*> open_ = {own_.get()};
  size_t swept_ = 0;  // Desks take turns at sweeping.

  std::thread ledger_thread_;
};

}  // namespace tokenbudget

#endif  // SERVER_QUEUE_DISPATCHER_H_

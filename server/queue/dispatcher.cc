#include "server/queue/dispatcher.h"

#include <chrono>
#include <future>
#include <utility>
#include <vector>

#include "server/queue/batch_thread.h"

namespace tokenbudget {
namespace {

// A long batch is handed over in parts, so that its first replies need not wait
// for its last decision.
constexpr size_t kOperationsPerGroup = 1024;

class Waiter final : public Caller {
 public:
  bool Gone() const override { return false; }
  void Reply(const absl::Status& status) override {
    // The waiter may be gone as soon as the value is set.
    std::promise<absl::Status>(std::move(promise_)).set_value(status);
  }
  absl::Status Wait() { return future_.get(); }

 private:
  std::promise<absl::Status> promise_;
  std::future<absl::Status> future_ = promise_.get_future();
};

void Add(const LedgerStats& part, LedgerStats& sum) {
  sum.keys += part.keys;
  sum.events += part.events;
  sum.reservations += part.reservations;
  sum.request_ids += part.request_ids;
  sum.overrides += part.overrides;
  sum.bytes += part.bytes;
}

}  // namespace

Dispatcher::Dispatcher(DispatcherOptions options, Ledger& ledger, Clock& clock,
                       Journal* journal, Metrics& metrics,
                       std::function<void(const absl::Status&)> on_failure)
    : options_(options),
      metrics_(metrics),
      own_(std::make_unique<Desk>(
          Desk::Parts{.turn = {.ledger = ledger, .metrics = metrics},
                      .clock = clock,
                      .journal = journal,
                      .on_failure = std::move(on_failure)},
          depth_)),
      ledger_thread_(&Dispatcher::Decide, this) {}

void Dispatcher::Stop() {
  if (!ledger_thread_.joinable()) return;
  undecided_.Close();
  ledger_thread_.join();
  own_.reset();
}

void Dispatcher::Submit(Job job) {
  if (const absl::Status refusal = TrySubmit(job); !refusal.ok()) {
    job.Answer(refusal, metrics_);
  }
}

absl::Status Dispatcher::TrySubmit(Job& job) {
  const size_t ahead =
      depth_.fetch_add(job.traits.weight, std::memory_order_relaxed);
  absl::Status refusal;
  if (ahead >= options_.depth && job.traits.kind != Job::Kind::kControl) {
    refusal = absl::UnavailableError("the server's queue is full");
  }
  if (options_.Admits(ahead, job.traits.kind)) {
    const Routing routing = job.caller->routing();
    QueuedJob queued = {std::move(job), routing.partition,
                        std::chrono::steady_clock::now() - routing.waited,
                        std::move(refusal)};
    if (undecided_.Push(queued)) return absl::OkStatus();
    job = std::move(queued.job);
    refusal = absl::UnavailableError("the server is stopping");
  }
  depth_.fetch_sub(job.traits.weight, std::memory_order_relaxed);
  return refusal;
}

absl::Status Dispatcher::Run(std::function<absl::Status(Turn&)> run) {
  Waiter waiter;
  Submit({.caller = &waiter,
          .run = std::move(run),
          .traits = {.kind = Job::Kind::kControl}});
  return waiter.Wait();
}

void Dispatcher::Open(Desk::Parts parts) {
  const PartitionId partition = parts.turn.partition;
  auto desk = std::make_unique<Desk>(std::move(parts), depth_);
  Run([&](Turn& own) {
    desk->ledger().SetPolicies(own.ledger.policies(), desk->BeginTurn().now);
    open_.push_back(desk.get());
    partitions_[partition] = std::move(desk);
    return absl::OkStatus();
  }).IgnoreError();
}

void Dispatcher::Close(PartitionId partition) {
  std::unique_ptr<Desk> desk;  // It ends here, as that may wait for a commit.
  Run([&](Turn& /*own*/) {
    desk = std::move(partitions_[partition]);
    desk->HandOver();
    std::erase(open_, desk.get());
    return absl::OkStatus();
  }).IgnoreError();
}

void Dispatcher::VisitPartitions(absl::FunctionRef<void(Turn&)> visit) {
  for (Desk* desk : open_) {
    if (desk != own_.get()) visit(desk->BeginTurn());
  }
}

void Dispatcher::Decide() {
  BecomeBatchThread("ledger");
  std::vector<QueuedJob> batch;
  std::vector<QueuedJob> unfinished;
  bool busy = false;
  while (undecided_.TakeAll(
      batch, busy ? Duration::zero() : options_.sweep_interval)) {
    size_t operations = 0;
    for (size_t i = 0; i < batch.size(); ++i) {
      Prefetch(batch, i);
      QueuedJob& queued = batch[i];
      operations += queued.job.traits.weight;
      if (Desk* desk = DeskOf(queued.partition); desk == nullptr) {
        depth_.fetch_sub(queued.job.traits.weight, std::memory_order_relaxed);
        queued.job.caller->Reply(absl::AbortedError("not the owner"));
      } else if (!desk->Run(queued)) {
        unfinished.push_back(std::move(queued));
      }
      if (operations >= kOperationsPerGroup) {
        HandOver();
        operations = 0;
      }
    }
    HandOver();
    busy = Sweep(/*idle=*/batch.empty()) || !unfinished.empty();
    batch.clear();
    batch.swap(unfinished);
  }
}

Desk* Dispatcher::DeskOf(PartitionId partition) const {
  if (partition == kNoPartition) return own_.get();
  Desk* desk = partitions_[partition].get();
  return desk != nullptr && !desk->failed() ? desk : nullptr;
}

void Dispatcher::Prefetch(const std::vector<QueuedJob>& batch,
                          size_t next) const {
  const PartitionId partition = batch[next].partition;
  Desk* desk = DeskOf(partition);
  if (desk == nullptr) return;
  Lookahead& lookahead = desk->lookahead();
  lookahead.Before(next, batch.size(), [&](size_t at) {
    const QueuedJob& coming = batch[at];
    if (coming.partition == partition && coming.job.foresee) {
      coming.job.foresee(lookahead);
    }
  });
}

void Dispatcher::HandOver() {
  for (Desk* desk : open_) desk->HandOver();
}

bool Dispatcher::Sweep(bool idle) {
  const auto now = std::chrono::steady_clock::now();
  for (size_t tried = 0; tried < open_.size(); ++tried) {
    Desk& next = *open_[++swept_ % open_.size()];
    if (!next.Sweep(now, options_.sweep_interval, idle)) continue;
    LedgerStats sum;
    for (Desk* desk : open_) Add(desk->ledger().state().stats(), sum);
    metrics_.SetLedger(sum);
    return true;
  }
  return false;
}

}  // namespace tokenbudget

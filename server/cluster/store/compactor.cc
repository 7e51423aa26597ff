#include "server/cluster/store/compactor.h"

#include <pthread.h>

#include <algorithm>
#include <stop_token>

#include "server/cluster/store/snapshot.h"

namespace tokenbudget::cluster {

std::optional<absl::Status> Compactor::Poll(Duration now) {
  if (outcome_.valid()) {
    if (outcome_.wait_for(Duration::zero()) != std::future_status::ready) {
      return std::nullopt;
    }
    const absl::StatusOr<node::Snapshot> outcome = outcome_.get();
    if (outcome.ok()) snapshot_ = *outcome;
    trigger_.Finished(now, outcome.ok());
    return outcome.status();
  }
  const journal::Recorder::Progress progress = journal_.progress();
  if (trigger_.Due(now, sizes(), progress)) {
    std::packaged_task task([this, progress](const std::stop_token& stop) {
      pthread_setname_np(pthread_self(), "compaction");
      return Compact(fence_, progress.time, stop);
    });
    outcome_ = task.get_future();
    worker_ = std::jthread(std::move(task));
  }
  return std::nullopt;
}

journal::CompactionTrigger::Sizes Compactor::sizes() const {
  // A snapshot can have a commit that the journal has yet to hear of.
  const uint64_t covered = snapshot_.cursor().bytes();
  return {.snapshot = snapshot_.parts().bytes(),
          .log = std::max(journal_.bytes(), covered) - covered};
}

}  // namespace tokenbudget::cluster

#include "server/cluster/store/compactor.h"

#include <algorithm>
#include <stop_token>

#include "server/cluster/store/snapshot.h"

namespace tokenbudget::cluster {

std::optional<absl::Status> Compactor::Poll(Duration now) {
  const journal::Recorder::Progress progress = journal_.progress();
  peak_bytes_ = std::max(peak_bytes_, progress.live.bytes);
  if (task_) {
    std::optional<absl::Status> outcome = task_->Poll();
    if (trigger_.Outpaced({.snapshot = sizes().snapshot,
                           .log = journal_.bytes() - begun_at_})) {
      task_->Hurry();
    }
    if (!outcome) return outcome;
    task_.reset();
    if (outcome->ok()) snapshot_ = written_;
    trigger_.Finished(now, outcome->ok());
    return outcome;
  }
  if (trigger_.Due(now, sizes(), progress)) {
    begun_at_ = journal_.bytes();
    task_.emplace(thread_, std::exchange(peak_bytes_, 0),
                  [this, progress](const journal::Replay::Pace& pace,
                                   const std::stop_token& stop) {
                    const absl::StatusOr<node::Snapshot> written =
                        Compact(fence_, progress.time, stop, pace);
                    if (written.ok()) written_ = *written;
                    return written.status();
                  });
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

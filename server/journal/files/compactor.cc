#include "server/journal/files/compactor.h"

#include <algorithm>

namespace tokenbudget::journal {

void Compactor::Poll(Duration now) {
  const Recorder::Progress progress = store_.recorder().progress();
  peak_bytes_ = std::max(peak_bytes_, progress.live.bytes);
  if (!task_) {
    if (trigger_.Due(now, store_.sizes(), progress)) Begin(now);
  } else if (const std::optional<absl::Status> outcome = task_->Poll()) {
    task_.reset();
    trigger_.Finished(now, outcome->ok());
  } else if (trigger_.Outpaced({.snapshot = store_.sizes().snapshot,
                                .log = store_.log().frame_bytes()})) {
    task_->Hurry();
  }
}

void Compactor::Begin(Duration now) {
  // Sealed here, so that commits never wait for a thread that gives way.
  const absl::StatusOr<Seal> seal = store_.SealLog();
  if (!seal.ok()) {
    report_(seal.status());
    trigger_.Finished(now, /*ok=*/false);
    return;
  }
  task_.emplace(
      thread_, std::exchange(peak_bytes_, 0),
      [this, at = *seal](const Replay::Pace& pace, const auto& /*stop*/) {
        absl::Status status = store_.Compact(at, pace);
        if (!absl::IsCancelled(status)) report_(status);
        return status;
      });
}

}  // namespace tokenbudget::journal

#include "server/journal/files/compactor.h"

#include <algorithm>
#include <chrono>
#include <stop_token>
#include <thread>

namespace tokenbudget::journal {
namespace {

// After each yield it works for this share of the time that it waited, so that
// it gets on even on a core that is never idle.
constexpr int kWaitPerWork = 16;

}  // namespace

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
    hurried_ = true;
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
  hurried_ = false;
  task_.emplace(thread_, std::exchange(peak_bytes_, 0),
                std::bind_front(&Compactor::Run, this, *seal));
}

// A low priority would not do: it could not be raised again, and the threads
// that serve calls would still wait out its time slices.
absl::Status Compactor::Run(Seal seal, const std::stop_token& stop) {
  std::chrono::steady_clock::time_point next_yield;
  absl::Status status = store_.Compact(seal, [&] {
    if (const auto now = std::chrono::steady_clock::now();
        now >= next_yield && !hurried_) {
      std::this_thread::yield();
      const auto back = std::chrono::steady_clock::now();
      next_yield = back + (back - now) / kWaitPerWork;
    }
    return !stop.stop_requested();
  });
  if (absl::IsCancelled(status)) return status;
  report_(status);
  return status;
}

}  // namespace tokenbudget::journal

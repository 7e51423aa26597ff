#include "server/journal/files/compactor.h"

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <stop_token>

namespace tokenbudget::journal {
namespace {

// After each yield it works for this share of the time that it waited, so that
// it gets on even on a core that is never idle.
constexpr int kWaitPerWork = 16;
// Handing freed memory back locks every thread's arena, which stalls calls. The
// copy of a smaller state is left for the next compaction to use again.
constexpr size_t kTrimBytes = 32 << 20;

}  // namespace

void Compactor::Poll(Duration now) {
  const Recorder::Progress progress = store_.recorder().progress();
  peak_bytes_ = std::max(peak_bytes_, progress.live.bytes);
  if (!outcome_.valid()) {
    if (trigger_.Due(now, store_.sizes(), progress)) Begin(now);
  } else if (outcome_.wait_for(Duration::zero()) == std::future_status::ready) {
    trigger_.Finished(now, outcome_.get().ok());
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
  const bool trim = std::exchange(peak_bytes_, 0) >= kTrimBytes;
  // Joined first, so that the next thread inherits its arena.
  worker_ = {};
  hurried_ = false;
  std::packaged_task<absl::Status(std::stop_token)> task(
      std::bind_front(&Compactor::Run, this, *seal, trim));
  outcome_ = task.get_future();
  worker_ = std::jthread(std::move(task));
}

// A low priority would not do: it could not be raised again, and the threads
// that serve calls would still wait out its time slices.
absl::Status Compactor::Run(Seal seal, bool trim, const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "compaction");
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
  if (trim) malloc_trim(0);
  report_(status);
  return status;
}

}  // namespace tokenbudget::journal

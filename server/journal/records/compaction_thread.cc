#include "server/journal/records/compaction_thread.h"

#include <malloc.h>
#include <pthread.h>

#include <chrono>
#include <utility>
#include <vector>

namespace tokenbudget::journal {
namespace {

// After each yield it works for this share of the time that it waited, so that
// it gets on even on a core that is never idle.
constexpr int kWaitPerWork = 16;
// Handing freed memory back locks every thread's arena, which stalls calls. The
// copy of a smaller state is left for the next compaction to use again.
constexpr size_t kTrimBytes = 32 << 20;

}  // namespace

CompactionThread::CompactionThread()
    : thread_([this] {
        pthread_setname_np(pthread_self(), "compaction");
        std::vector<std::packaged_task<absl::Status()>> tasks;
        while (queue_.TakeAll(tasks, std::chrono::hours(1))) {
          for (auto& task : std::exchange(tasks, {})) task();
        }
      }) {}

CompactionThread::Task::Task(CompactionThread& thread, size_t state_bytes,
                             Work work) {
  std::packaged_task<absl::Status()> task(
      [this, state_bytes, work = std::move(work), claimed = claimed_] {
        if (claimed->exchange(true)) return absl::CancelledError();
        absl::Status status = Run(work);
        if (state_bytes >= kTrimBytes) malloc_trim(0);
        return status;
      });
  outcome_ = task.get_future();
  thread.queue_.Push(task);
}

CompactionThread::Task::~Task() {
  stop_.request_stop();
  if (claimed_->exchange(true) && outcome_.valid()) outcome_.wait();
}

// A low priority would not do: it could not be raised again, and the threads
// that serve calls would still wait out its time slices.
absl::Status CompactionThread::Task::Run(const Work& work) {
  std::chrono::steady_clock::time_point next_yield;
  const auto pace = [&] {
    if (const auto now = std::chrono::steady_clock::now();
        now >= next_yield && !hurried_) {
      std::this_thread::yield();
      const auto back = std::chrono::steady_clock::now();
      next_yield = back + (back - now) / kWaitPerWork;
    }
    return !stop_.stop_requested();
  };
  return work(pace, stop_.get_token());
}

std::optional<absl::Status> CompactionThread::Task::Poll() {
  if (outcome_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return std::nullopt;
  }
  return outcome_.get();
}

}  // namespace tokenbudget::journal

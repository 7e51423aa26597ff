#include "server/journal/records/compaction_thread.h"

#include <malloc.h>
#include <pthread.h>

#include <chrono>
#include <utility>
#include <vector>

namespace tokenbudget::journal {
namespace {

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
      [state_bytes, work = std::move(work), stop = stop_.get_token()] {
        if (stop.stop_requested()) return absl::CancelledError();
        absl::Status status = work(stop);
        if (state_bytes >= kTrimBytes) malloc_trim(0);
        return status;
      });
  outcome_ = task.get_future();
  thread.queue_.Push(task);
}

CompactionThread::Task::~Task() {
  stop_.request_stop();
  if (outcome_.valid()) outcome_.wait();
}

std::optional<absl::Status> CompactionThread::Task::Poll() {
  if (outcome_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return std::nullopt;
  }
  return outcome_.get();
}

}  // namespace tokenbudget::journal

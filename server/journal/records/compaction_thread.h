#ifndef SERVER_JOURNAL_RECORDS_COMPACTION_THREAD_H_
#define SERVER_JOURNAL_RECORDS_COMPACTION_THREAD_H_

#include <cstddef>
#include <functional>
#include <future>
#include <optional>
#include <stop_token>
#include <thread>

#include "absl/status/status.h"
#include "server/queue/handoff.h"

namespace tokenbudget::journal {

// Runs compactions one after another. Each builds a copy of the state, whose
// memory glibc keeps in the thread's arena, so on threads of their own they
// would leave a copy in every arena. Thread-safe.
class CompactionThread {
 public:
  using Work = std::function<absl::Status(const std::stop_token&)>;

  // One compaction. Its end stops the work and waits for it.
  class Task {
   public:
    // `state_bytes` is how large the copy may get.
    Task(CompactionThread& thread, size_t state_bytes, Work work);
    ~Task();

    // The outcome, once there is one. It is given only once.
    std::optional<absl::Status> Poll();

   private:
    std::stop_source stop_;
    std::future<absl::Status> outcome_;
  };

  CompactionThread();
  // Every task must have ended.
  ~CompactionThread() { queue_.Close(); }

 private:
  Handoff<std::packaged_task<absl::Status()>> queue_;
  std::jthread thread_;
};

}  // namespace tokenbudget::journal

#endif  // SERVER_JOURNAL_RECORDS_COMPACTION_THREAD_H_

#ifndef SERVER_JOURNAL_RECORDS_COMPACTION_THREAD_H_
#define SERVER_JOURNAL_RECORDS_COMPACTION_THREAD_H_

#include <atomic>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>

#include "absl/status/status.h"
#include "server/journal/records/replay.h"
#include "server/queue/handoff.h"

namespace tokenbudget::journal {

// Runs compactions one after another. Each builds a copy of the state, whose
// memory glibc keeps in the thread's arena, so on threads of their own they
// would leave a copy in every arena. Thread-safe.
class CompactionThread {
 public:
  // `pace` gives way to other threads, so that the work takes little from
  // calls, and returns false once `stop` is requested.
  using Work = std::function<absl::Status(const Replay::Pace& pace,
                                          const std::stop_token& stop)>;

  // One compaction. Its end stops the work, and waits for it if it has begun.
  class Task {
   public:
    // `state_bytes` is how large the copy may get.
    Task(CompactionThread& thread, size_t state_bytes, Work work);
    ~Task();

    // Makes it give way no more. It then keeps up with any log, since an effect
    // costs less to replay than it did to serve.
    void Hurry() { hurried_ = true; }
    // The outcome, once there is one. It is given only once.
    std::optional<absl::Status> Poll();

   private:
    absl::Status Run(const Work& work);

    std::stop_source stop_;
    std::atomic<bool> hurried_ = false;
    // By the thread as it begins, or by the destructor, whichever is first.
    const std::shared_ptr<std::atomic<bool>> claimed_ =
        std::make_shared<std::atomic<bool>>(false);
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

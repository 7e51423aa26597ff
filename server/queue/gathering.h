#ifndef SERVER_QUEUE_GATHERING_H_
#define SERVER_QUEUE_GATHERING_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <vector>

#include "server/queue/handoff.h"

namespace tokenbudget {

// Lets one commit serve callers who would otherwise split into two that take
// turns: those just answered, and those who came meanwhile. It waits for the
// former to call again, no longer than a commit takes. That halves the commits
// and shortens every call. Traffic that does not come back so is seldom held.
// One thread at a time.
class Gathering {
 public:
  using Clock = std::chrono::steady_clock;

  // Call it when a commit that took `took` is about to answer `answered` jobs,
  // while `waiting` more have come.
  void Expect(size_t answered, size_t waiting, Clock::duration took) {
    expected_ = rest_ > 0 || took < kShortest ? 0 : answered + waiting;
    rest_ = std::max(rest_ - 1, 0);
    deadline_ = Clock::now() + std::min<Clock::duration>(took, kLongest);
  }

  // Adds to a batch that has begun.
  template <typename T>
  void Complete(Handoff<T>& from, std::vector<T>& batch) {
    for (auto now = Clock::now(); batch.size() < expected_;
         now = Clock::now()) {
      if (now >= deadline_) {
        rest_ = next_rest_;
        next_rest_ = std::min(2 * next_rest_ + 1, kLongestRest);
        return;
      }
      from.TakeAll(batch, deadline_ - now);
    }
    if (expected_ > 0) next_rest_ = 0;
  }

 private:
  // Waiting costs more than a commit that is quicker than this.
  static constexpr std::chrono::microseconds kShortest{500};
  static constexpr std::chrono::milliseconds kLongest{4};
  static constexpr int kLongestRest = 31;

  size_t expected_ = 0;
  Clock::time_point deadline_;
  // The commits that do not wait, after a wait in vain.
  int rest_ = 0;
  int next_rest_ = 0;
};

}  // namespace tokenbudget

#endif  // SERVER_QUEUE_GATHERING_H_

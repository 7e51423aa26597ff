#ifndef SERVER_CLUSTER_PAUSE_H_
#define SERVER_CLUSTER_PAUSE_H_

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "tokenbudget/time.h"

namespace tokenbudget::cluster {

// Sleeps, and returns false as soon as a stop is requested.
inline bool Pause(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration,
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_PAUSE_H_

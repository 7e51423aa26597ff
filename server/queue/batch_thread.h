#ifndef SERVER_QUEUE_BATCH_THREAD_H_
#define SERVER_QUEUE_BATCH_THREAD_H_

#include <pthread.h>
#include <sched.h>

namespace tokenbudget {

inline bool HasOneCore() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 &&
         CPU_COUNT(&cores) == 1;
}

// Names the calling thread and, if the process has only one core, makes it
// SCHED_BATCH. When woken, such a thread does not preempt the one that woke it,
// so the waker finishes its batch first. With more cores that gains nothing,
// and would make calls wait out other programs' time slices. See sched(7).
inline void BecomeBatchThread(const char* name) {
  pthread_setname_np(pthread_self(), name);
  if (!HasOneCore()) return;
  const sched_param param{};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &param);
}

}  // namespace tokenbudget

#endif  // SERVER_QUEUE_BATCH_THREAD_H_

#ifndef TESTS_SUPPORT_FREEZE_H_
#define TESTS_SUPPORT_FREEZE_H_

#include <sys/wait.h>

#include <csignal>

#include "tests/support/process.h"

namespace tokenbudget {

// Sends SIGSTOP and waits, since threads run on for a moment after it is sent.
inline void Freeze(const Process& process) {
  process.Signal(SIGSTOP);
  siginfo_t change;
  waitid(P_PID, process.pid(), &change, WSTOPPED | WEXITED | WNOWAIT);
}

}  // namespace tokenbudget

#endif  // TESTS_SUPPORT_FREEZE_H_

#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <ctime>
#include <iostream>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "server/budgetd/flags.h"
#include "server/budgetd/memory.h"
#include "server/budgetd/server.h"
#include "server/cluster/import.h"
#include "server/journal/repair.h"
#include "server/log/log.h"
#include "tokenbudget/internal/absl_view.h"

namespace tokenbudget {
namespace {

int Fail(const absl::Status& status, int exit_code) {
  LogError(StdView(status.message()));
  return exit_code;
}

void RaiseFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

int Repair(const std::string& directory) {
  const absl::StatusOr<RepairReport> report = RepairJournal(directory);
  if (!report.ok()) return Fail(report.status(), 1);
  LogInfo(report->repaired
              ? absl::StrCat(
                    "repaired the journal: kept ", report->events_kept,
                    " events; dropped ", report->bytes_dropped, " bytes and ",
                    report->effects_dropped,
                    " effects that depended on them; the old files are in ",
                    report->copy)
              : "the journal needs no repair");
  return 0;
}

int Import(const ServerOptions& options) {
  SilenceLibraries();
  const absl::StatusOr<LedgerStats> copied =
      cluster::Import(*options.journal, *options.cluster, options.config.envoy,
                      LedgerShare(options));
  if (!copied.ok()) return Fail(copied.status(), 1);
  LogInfo(absl::StrCat("created the cluster with ", copied->events,
                       " events and ", copied->overrides,
                       " overrides; start its nodes now"));
  return 0;
}

int Serve(ServerOptions options) {
  // Blocked before any thread starts, so that they all come to sigtimedwait.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP})
    sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // The write that raises one of these fails as well, which is handled.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  RaiseFileLimit();
  // Left to adapt, glibc would keep the memory of a burst of large messages.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  SilenceLibraries();
  // Debian's Abseil has this debugging aid on, which costs gRPC a tenth of its
  // time.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  absl::StatusOr<std::unique_ptr<Server>> started =
      Server::Start(std::move(options));
  if (!started.ok()) return Fail(started.status(), 1);
  Server& server = **started;
  while (!server.failed()) {
    const timespec second = {.tv_sec = 1, .tv_nsec = 0};
    const int signal = sigtimedwait(&signals, nullptr, &second);
    if (signal == SIGTERM || signal == SIGINT) break;
    if (signal == SIGHUP) server.ReloadConfig();
    server.Refresh();
  }
  LogInfo("stopping");
  server.Stop();
  return server.failed() ? 1 : 0;
}

}  // namespace
}  // namespace tokenbudget

int main(int argc, char** argv) {
  using tokenbudget::Invocation;
  absl::StatusOr<Invocation> invocation = tokenbudget::ParseFlags(argc, argv);
  if (!invocation.ok()) return tokenbudget::Fail(invocation.status(), 2);
  switch (invocation->action) {
    case Invocation::Action::kServe:
      return tokenbudget::Serve(std::move(invocation->options));
    case Invocation::Action::kCheckConfig:
      std::cout << "The config is valid. Policies: "
                << invocation->options.config.policies->policies().size()
                << '\n';
      break;
    case Invocation::Action::kRepair:
      return tokenbudget::Repair(invocation->options.journal->directory);
    case Invocation::Action::kImport:
      return tokenbudget::Import(invocation->options);
    case Invocation::Action::kNone:
      break;
  }
  return 0;
}

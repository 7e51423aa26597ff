#include "server/budgetd/reloader.h"

#include <chrono>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/log/log.h"

namespace tokenbudget {

Reloader::Reloader(const std::string& path, const Config& in_force,
                   ConfigFile::Check check,
                   std::function<absl::Status(Config)> apply, Metrics& metrics)
    : apply_(std::move(apply)), metrics_(metrics) {
  if (!path.empty()) {
    watcher_.emplace(
        path, in_force,
        [this](absl::StatusOr<Config> config) { OnLoaded(std::move(config)); },
        std::move(check));
  }
  thread_ = std::thread(&Reloader::Serve, this);
}

void Reloader::Request(Done done) {
  if (!requests_.Push(done)) {
    done(absl::UnavailableError("the server is stopping"));
  }
}

void Reloader::Stop() {
  requests_.Close();
  if (thread_.joinable()) thread_.join();
  watcher_.reset();
}

void Reloader::Serve() {
  std::vector<Done> waiting;
  while (requests_.TakeAll(waiting, std::chrono::hours(1))) {
    if (waiting.empty()) continue;
    absl::Status status =
        watcher_
            ? watcher_->Reload()
            : absl::UnknownError("the server was started without --config");
    if (!status.ok()) status = absl::FailedPreconditionError(status.message());
    for (const Done& done : std::exchange(waiting, {})) done(status);
  }
}

void Reloader::OnLoaded(absl::StatusOr<Config> config) {
  const absl::Status status =
      config.ok() ? apply_(*std::move(config)) : config.status();
  metrics_.CountReload(status.ok());
  if (status.ok()) {
    LogInfo("reloaded the config");
  } else {
    LogError(
        absl::StrCat("the old policies stay in force: ", status.message()));
  }
}

}  // namespace tokenbudget

#include "server/config/config_watcher.h"

#include <chrono>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "server/config/config.h"

namespace tokenbudget {
namespace {

// Polling sees what inotify cannot: a link swapped anywhere along the path, and
// writes to a network file system from another machine.
constexpr std::chrono::milliseconds kPollInterval(250);

}  // namespace

ConfigWatcher::ConfigWatcher(std::string path, const Config& in_force,
                             Callback callback, ConfigFile::Check check)
    : callback_(std::move(callback)),
      file_(std::move(path), in_force, std::move(check)),
      thread_([this] { Watch(); }) {}

ConfigWatcher::~ConfigWatcher() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  thread_.join();
}

absl::Status ConfigWatcher::Reload() {
  const std::scoped_lock lock(mutex_);
  absl::StatusOr<Config> config = file_.Load();
  absl::Status status = config.status();
  callback_(std::move(config));
  return status;
}

void ConfigWatcher::Watch() {
  std::unique_lock lock(mutex_);
  while (!stop_.wait_for(lock, kPollInterval, [this] { return stopping_; })) {
    if (auto config = file_.Poll()) callback_(*std::move(config));
  }
}

}  // namespace tokenbudget

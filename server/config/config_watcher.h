#ifndef SERVER_CONFIG_CONFIG_WATCHER_H_
#define SERVER_CONFIG_CONFIG_WATCHER_H_

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/config/config_file.h"

namespace tokenbudget {

// Reloads the config file, on a thread of its own, about a second after its
// content changes: in place, by a rename, or by a swap of symbolic links as in
// a Kubernetes ConfigMap. ConfigFile holds back one that may be half-written.
class ConfigWatcher {
 public:
  // Gets the config to put in force, or the reason to keep the old one. Calls
  // come one at a time, in the order in which the file was read, on the
  // watcher's thread or Reload's. It may block, but must not call Reload.
  using Callback = std::function<void(absl::StatusOr<Config>)>;

  // `in_force` is what LoadConfig gave for `path`. A change since is noticed.
  ConfigWatcher(std::string path, const Config& in_force, Callback callback,
                ConfigFile::Check check = nullptr);
  ConfigWatcher(const ConfigWatcher&) = delete;
  ConfigWatcher& operator=(const ConfigWatcher&) = delete;
  // Waits for a callback on the watcher's thread. None follows.
  ~ConfigWatcher();

  // Loads the file now, changed or not, calls the callback and returns the
  // status that it was given. Any thread may call it. It blocks on the disk.
  absl::Status Reload();

 private:
  void Watch();

  const Callback callback_;
  std::mutex mutex_;  // Guards the rest, and is held during the callback.
  std::condition_variable stop_;
  bool stopping_ = false;
  ConfigFile file_;
  std::thread thread_;
};

}  // namespace tokenbudget

#endif  // SERVER_CONFIG_CONFIG_WATCHER_H_

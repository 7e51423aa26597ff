#ifndef SERVER_BUDGETD_RELOADER_H_
#define SERVER_BUDGETD_RELOADER_H_

#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/config/config_watcher.h"
#include "server/metrics/metrics.h"
#include "server/queue/handoff.h"

namespace tokenbudget {

// Reloads the config when its file changes and on request, and reports how that
// went. Thread-safe.
class Reloader {
 public:
  using Done = std::function<void(const absl::Status&)>;

  // With an empty `path`, every request fails. `apply` puts a config in force,
  // and may block.
  Reloader(const std::string& path, const Config& in_force,
           ConfigFile::Check check, std::function<absl::Status(Config)> apply,
           Metrics& metrics);
  ~Reloader() { Stop(); }

  // Never blocks. Requests that wait together share one reading of the file.
  void Request(Done done);
  // Answers the waiting requests and refuses later ones.
  void Stop();

 private:
  void Serve();
  void OnLoaded(absl::StatusOr<Config> config);

  const std::function<absl::Status(Config)> apply_;
  Metrics& metrics_;
  std::optional<ConfigWatcher> watcher_;
  Handoff<Done> requests_;
  std::thread thread_;
};

}  // namespace tokenbudget

#endif  // SERVER_BUDGETD_RELOADER_H_

#ifndef SERVER_BUDGETD_SERVER_H_
#define SERVER_BUDGETD_SERVER_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/ledger/ledger.h"
#include "server/access/access.h"
#include "server/budgetd/options.h"
#include "server/budgetd/ports.h"
#include "server/budgetd/reloader.h"
#include "server/clock/clock.h"
#include "server/cluster/node.h"
#include "server/envoy/envoy_service.h"
#include "server/journal/file_journal.h"
#include "server/metrics/metrics.h"
#include "server/queue/dispatcher.h"
#include "server/service/admin_service.h"
#include "server/service/budget_service.h"

namespace tokenbudget {

// All of budgetd but its flags and signals. One thread calls it.
class Server {
 public:
  // `clock`, if given, replaces the real one of a server with no local journal,
  // and must outlive it.
  static absl::StatusOr<std::unique_ptr<Server>> Start(ServerOptions options,
                                                       Clock* clock = nullptr);
  ~Server() { Stop(); }

  // Reports NOT_SERVING, hands over any partitions, answers what is queued, and
  // closes the ports.
  void Stop();

  const std::string& address() const { return ports_.address(); }
  const std::string& gateway_address() const {
    return ports_.gateway_address();
  }
  const std::string& http_address() const { return ports_.http_address(); }
  const Metrics& metrics() const { return metrics_; }
  // Whether the journal has failed, so that the process must exit.
  bool failed() const { return failed_; }

  // Reloads the config in the background.
  void ReloadConfig();
  // Picks up changed credentials and readiness. Call it about once a second.
  void Refresh();

  // For Start.
  explicit Server(ServerOptions options);

 private:
  absl::Status Bind();
  absl::Status Recover();
  absl::Status StartLedger(Clock* clock);
  absl::Status Join(Clock& clock);
  void SetServing(bool serving);
  void Fail(const absl::Status& cause);
  absl::Status Serve();
  absl::Status Check(const Config& config) const;
  absl::Status Apply(Config config);
  void AddReadings();

  ServerOptions options_;
  std::atomic<bool> serving_ = false;
  std::atomic<bool> failed_ = false;
  absl::Status credentials_status_;
  Metrics metrics_;
  std::unique_ptr<Access> access_;
  Ledger ledger_;
  BootClock clock_{WallTime()};  // A journal has its own.
  std::unique_ptr<FileJournal> journal_;
  // The dispatcher's threads use it until they stop.
  std::unique_ptr<EnvoyService> envoy_;
  std::optional<Dispatcher> dispatcher_;
  std::optional<BudgetService> budget_;
  std::optional<AdminService> admin_;
  std::unique_ptr<cluster::Node> node_;
  std::optional<Reloader> reloader_;
  Ports ports_{options_};
  bool running_ = false;
};

}  // namespace tokenbudget

#endif  // SERVER_BUDGETD_SERVER_H_

#ifndef SERVER_ENVOY_ENVOY_SERVICE_H_
#define SERVER_ENVOY_ENVOY_SERVICE_H_

#include <atomic>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "server/config/envoy_config.h"
#include "server/envoy/anomalies.h"
#include "server/envoy/decider.h"
#include "server/envoy/domain.h"
#include "server/envoy/messages.h"
#include "server/metrics/metrics.h"
#include "server/queue/dispatcher.h"
#include "server/queue/job.h"

namespace tokenbudget {

// Counts those that no policy covers too.
inline constexpr int kMaxDescriptors = 256;

// Envoy's RateLimitService, free of any transport. It knows no domain until
// SwapConfig, and must outlive the dispatcher's threads.
class EnvoyService {
 public:
  EnvoyService(Dispatcher& dispatcher, Metrics& metrics,
               bool partitioned = false)
      : dispatcher_(dispatcher),
        metrics_(metrics),
        partitioned_(partitioned),
        anomalies_(metrics) {}

  // Thread-safe, and never blocks. The request and the response, which must be
  // empty, have to stay untouched until `caller` gets its reply. A response
  // that was used before and cleared saves most allocations.
  void Handle(const rls::RateLimitRequest& request,
              rls::RateLimitResponse& response, Caller& caller);

  // Puts `config` in force and leaves the previous one in its place, for the
  // caller to free. Ledger thread only.
  void SwapConfig(EnvoyConfig& config);

  // For a cluster's router. Thread-safe.

  Job::Traits TraitsOf(const rls::RateLimitRequest& request) const;
  // That of the first descriptor with a tag, or else of the first.
  PartitionId PartitionOf(const rls::RateLimitRequest& request,
                          const Placement& placement) const;

 private:
  using Domains = absl::flat_hash_map<std::string, Domain>;

  bool ReportsUsage(const rls::RateLimitRequest& request) const;
  void Foresee(const rls::RateLimitRequest& request,
               Lookahead& lookahead) const;
  absl::Status Run(Turn& turn, const rls::RateLimitRequest& request,
                   rls::RateLimitResponse& response);

  Dispatcher& dispatcher_;
  Metrics& metrics_;
  const bool partitioned_;
  // `domains_`, for the threads that queue calls.
  std::atomic<std::shared_ptr<const Domains>> published_{
      std::make_shared<const Domains>()};

  // The ledger thread's.
  EnvoyConfig config_;
  std::shared_ptr<const Domains> domains_ = published_.load();
  Anomalies anomalies_;
  EnvoyDecider decider_{anomalies_};
};

}  // namespace tokenbudget

#endif  // SERVER_ENVOY_ENVOY_SERVICE_H_

#ifndef SERVER_METRICS_METRICS_H_
#define SERVER_METRICS_METRICS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/ledger/decision.h"
#include "core/ledger/state.h"
#include "tokenbudget/time.h"

namespace prometheus {
class Registry;
}  // namespace prometheus

namespace tokenbudget {

// The `method` label.
enum class Method : uint8_t {
  kSpend,
  kRemaining,
  kReserve,
  kSettle,
  kRecord,
  kRefund,
  kBatch,
  kEnvoy,
  kAdmin,
};

// The server's Prometheus metrics. Labels come from fixed lists and the config,
// never from a request. Thread-safe unless a method says otherwise.
class Metrics {
 public:
  // One ledger's shortcuts to its counters. A lookup by labels would cost more
  // than the decision does.
  struct Tally;
  using Tallies = absl::flat_hash_map<uint64_t, Tally*>;

  Metrics();
  ~Metrics();

  // Counts each key of a call under its own policy. Ledger thread only.
  void CountDecision(Method method, std::span<const Charge> charges,
                     const Decision& decision, Tallies& tallies);
  void CountError(Method method, absl::StatusCode code);
  void CountReload(bool ok);
  // For `count` calls, each one's time from entering the queue to its reply.
  void ObserveLatencies(size_t count, absl::FunctionRef<Duration(size_t)> of);
  void ObserveSync(Duration commit);
  void SetLedger(const LedgerStats& stats);

  // Adds a gauge, or with a name that ends in _total a counter, whose value is
  // read for each scrape on the scraper's thread. Call it before serving
  // starts.
  using Read = std::function<double()>;
  void AddReading(std::string name, std::string help, Read read);
  // The same, with a series for each value of `label` from 0 to below `count`.
  void AddReading(std::string name, std::string help, std::string label,
                  size_t count, std::function<double(size_t)> read);
  // Those that either kind of journal has.
  void AddJournalReadings(Read bytes, Read compactions, Read failures);
  // For parts of the server that have labelled metrics of their own.
  prometheus::Registry& registry();

  // The text exposition format.
  std::string Render() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tokenbudget

#endif  // SERVER_METRICS_METRICS_H_

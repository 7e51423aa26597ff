#ifndef SERVER_ENVOY_ANOMALIES_H_
#define SERVER_ENVOY_ANOMALIES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "server/metrics/metrics.h"
#include "tokenbudget/time.h"

namespace prometheus {
class Counter;
}  // namespace prometheus

namespace tokenbudget {

// Ways in which the gateway's config and this server's fail to meet.
enum class Anomaly : uint8_t {
  kUnknownDomain,
  kNoPolicy,
  kUnknownPolicy,
  kUnknownUnit,
  kKeyTooLong,
  kCostTooLarge,
  kTooManyKeys,
  kCrossesPartitions,
};

// A clause that quotes nothing from the call.
std::string_view Describe(Anomaly anomaly);

// Makes anomalies known, since Envoy shows nobody what it is told. Each is
// counted, and each kind is logged at most once a minute. Not thread-safe.
class Anomalies {
 public:
  static constexpr size_t kKinds =
      static_cast<size_t>(Anomaly::kCrossesPartitions) + 1;

  explicit Anomalies(Metrics& metrics);

  void Note(Anomaly anomaly, std::string_view domain, Time now);

 private:
  struct Tally {
    prometheus::Counter* counter = nullptr;
    Time next_log = Time::min();
  };

  std::array<Tally, kKinds> tallies_;
};

}  // namespace tokenbudget

#endif  // SERVER_ENVOY_ANOMALIES_H_

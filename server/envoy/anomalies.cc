#include "server/envoy/anomalies.h"

#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/ledger/policy.h"
#include "server/config/excerpt.h"
#include "server/log/log.h"

namespace tokenbudget {
namespace {

struct Kind {
  const char* label;
  const char* description;
  // False for what a sound config may well intend.
  bool logged = true;
};

static_assert(kMaxKeyBytes == 1024 && kMaxKeysPerCall == 16);

// In the order of Anomaly.
constexpr std::array<Kind, Anomalies::kKinds> kTable = {{
    {"unknown_domain", "the config's envoy.domains does not have this domain"},
    {"no_policy", "no policy covers a descriptor", false},
    {"unknown_policy", "a descriptor names a policy that is not in the config"},
    {"unknown_unit", "a descriptor's limit has no known unit"},
    {"key_too_long", "a descriptor makes a key of more than 1024 bytes"},
    {"cost_too_large", "a descriptor's cost is above the largest int64"},
    {"too_many_keys", "policies cover more than 16 descriptors of one call"},
    {"crosses_partitions",
     "a call's descriptors are on different partitions: give each the entry "
     "that partition_by names, with the same value"},
}};

}  // namespace

std::string_view Describe(Anomaly anomaly) {
  return kTable[static_cast<size_t>(anomaly)].description;
}

Anomalies::Anomalies(Metrics& metrics) {
  auto& family = prometheus::BuildCounter()
                     .Name("budgetd_envoy_anomalies_total")
                     .Help(
                         "Envoy's calls and descriptors that the config does "
                         "not provide for.")
                     .Register(metrics.registry());
  for (size_t i = 0; i < kKinds; ++i) {
    tallies_[i].counter = &family.Add({{"cause", kTable[i].label}});
  }
}

void Anomalies::Note(Anomaly anomaly, std::string_view domain, Time now) {
  const Kind& kind = kTable[static_cast<size_t>(anomaly)];
  Tally& tally = tallies_[static_cast<size_t>(anomaly)];
  tally.counter->Increment();
  if (!kind.logged || now < tally.next_log) return;
  tally.next_log = now + std::chrono::minutes(1);
  LogWarning(
      absl::StrCat("Envoy domain ", Excerpt(domain), ": ", kind.description));
}

}  // namespace tokenbudget

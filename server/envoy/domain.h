#ifndef SERVER_ENVOY_DOMAIN_H_
#define SERVER_ENVOY_DOMAIN_H_

#include <cstdint>
#include <string_view>

#include "server/config/envoy_config.h"
#include "server/envoy/key_scheme.h"
#include "server/envoy/messages.h"

namespace tokenbudget {

// What a descriptor asks of the ledger.
struct Intent {
  enum class Verb : uint8_t { kSpend, kRecord, kRefund };

  Verb verb = Verb::kSpend;
  uint64_t cost = 0;
  bool needs_a_token = false;
};

// How one domain reads descriptors. Thread-safe.
class Domain {
 public:
  Domain(std::string_view name, const EnvoyDomain& config, bool partitioned)
      : after_response_(config.charge == EnvoyDomain::Charge::kAfterResponse),
        keys_(name, config, partitioned) {}

  Intent IntentOf(const rls::RateLimitRequest& request,
                  const rls::RateLimitDescriptor& descriptor) const {
    uint64_t cost = request.hits_addend();
    if (descriptor.has_hits_addend()) {
      cost = descriptor.hits_addend().value();
    } else if (cost == 0 && !after_response_) {
      cost = 1;
    }
    if (descriptor.is_negative_hits()) return {Intent::Verb::kRefund, cost};
    if (after_response_ && cost > 0) return {Intent::Verb::kRecord, cost};
    return {Intent::Verb::kSpend, cost, after_response_};
  }

  const KeyScheme& keys() const { return keys_; }

 private:
  bool after_response_;
  KeyScheme keys_;
};

}  // namespace tokenbudget

#endif  // SERVER_ENVOY_DOMAIN_H_

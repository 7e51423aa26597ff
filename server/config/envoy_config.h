// The config file's `envoy:` section: how descriptors become charges.

#ifndef SERVER_CONFIG_ENVOY_CONFIG_H_
#define SERVER_CONFIG_ENVOY_CONFIG_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace tokenbudget {

class YamlField;

// `org/${org}` is the literal "org/" and then the entry "org". There is at
// least one part, none is empty, and a literal stands between any two entries.
struct KeyTemplate {
  struct Part {
    enum class Kind : uint8_t { kLiteral, kEntry };

    Kind kind = Kind::kLiteral;
    std::string text;  // The literal, or the descriptor entry's key.

    bool operator==(const Part&) const = default;
  };

  std::vector<Part> parts;
};

struct EnvoyDomain {
  enum class Charge : uint8_t {
    kOnRequest,      // A cost is a Spend.
    kAfterResponse,  // No cost is a check; any other is a Record.
  };

  Charge charge = Charge::kOnRequest;
  // A descriptor takes the first template whose entries it all has. Empty if
  // the file gives none.
  std::vector<KeyTemplate> keys;
  // The descriptor entry whose value names the policy, or empty.
  std::string policy_entry;
  // The entry whose value is each key's {tag}, or empty. Every template has it.
  std::string partition_by;
};

struct EnvoyConfig {
  absl::flat_hash_map<std::string, EnvoyDomain> domains;
};

// For ParseConfig. Throws ConfigError.
EnvoyConfig ReadEnvoyConfig(const YamlField& section);

}  // namespace tokenbudget

#endif  // SERVER_CONFIG_ENVOY_CONFIG_H_

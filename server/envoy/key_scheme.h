#ifndef SERVER_ENVOY_KEY_SCHEME_H_
#define SERVER_ENVOY_KEY_SCHEME_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "server/config/envoy_config.h"
#include "server/envoy/messages.h"

namespace tokenbudget {

// Turns one domain's descriptors into keys. A descriptor takes the first
// template whose entries it all has, or else the form `domain/k1=v1/k2=v2`,
// less the entry that names its policy.
//
// Values come from end users, so none may reach into another's key or make an
// invalid one. Separators, `%`, control characters and text that is not UTF-8
// are percent-encoded, and in a key that would be too long, each long value
// ends in its digest. The value of the `partition_by` entry is put in braces,
// and no other text has any. Thread-safe; the cost is linear in the descriptor.
class KeyScheme {
 public:
  // For each byte, whether it is percent-encoded.
  using Reserved = std::array<bool, 256>;

  // Where there are several partitions, no value may make a tag in any domain.
  KeyScheme(std::string_view domain, const EnvoyDomain& config,
            bool partitioned = false);

  // Overwrites `key`. Returns false if even its short form is too long.
  bool BuildKey(const rls::RateLimitDescriptor& descriptor,
                std::string& key) const;
  // The value of the policy entry, or empty.
  std::string_view PolicyOf(const rls::RateLimitDescriptor& descriptor) const;
  // Whether its key has a tag.
  bool IsTagged(const rls::RateLimitDescriptor& descriptor) const;
  // Each key begins with one of these.
  std::vector<std::string> Prefixes() const;

 private:
  void AppendValue(const rls::RateLimitDescriptor::Entry& entry,
                   const Reserved& reserved, bool shorten,
                   std::string& key) const;
  bool Expand(const KeyTemplate& form,
              const rls::RateLimitDescriptor& descriptor, bool shorten,
              std::string& key) const;
  void Spell(const rls::RateLimitDescriptor& descriptor, bool shorten,
             std::string& key) const;

  std::string prefix_;
  std::vector<KeyTemplate> templates_;
  std::string policy_entry_;
  std::string partition_by_;
  Reserved reserved_;
  Reserved reserved_in_templates_;
};

}  // namespace tokenbudget

#endif  // SERVER_ENVOY_KEY_SCHEME_H_

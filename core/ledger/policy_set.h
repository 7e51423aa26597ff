#ifndef CORE_LEDGER_POLICY_SET_H_
#define CORE_LEDGER_POLICY_SET_H_

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/ledger/policy.h"
#include "tokenbudget/time.h"

namespace tokenbudget {

// Named policies and the rules that give a key one of them. It is filled once
// and then shared as const, when any thread may read it. The mutators fail with
// INVALID_ARGUMENT and change nothing.
class PolicySet {
 public:
  // A position in policies().
  using Index = uint32_t;

  // The set behind `--limit N --window D`: one policy, "default", for every
  // key, with one limit, "tokens".
  static absl::StatusOr<std::shared_ptr<const PolicySet>> Single(
      int64_t limit, Duration window);

  absl::StatusOr<Index> Add(Policy policy);
  // Lists an exact key, or a pattern in which each `*` stands for any text.
  absl::Status Assign(std::string_view key_or_pattern, Index policy);
  absl::Status SetDefault(std::string_view name);

  std::optional<Index> Named(std::string_view name) const;
  // The policy that lists `key`, else the one with the longest matching pattern
  // (the first listed of equals), else the default. Costs one hash lookup, and
  // one more for each distinct length of text before a pattern's first `*`.
  std::optional<Index> Match(std::string_view key) const;

  const std::vector<Policy>& policies() const { return policies_; }
  std::optional<Index> default_policy() const { return default_; }
  size_t listed_keys(Index policy) const { return listed_keys_[policy]; }

 private:
  struct Pattern {
    std::vector<std::string> parts;  // The text after each `*`.
    size_t length;
    size_t order;
    Index policy;
  };

  void AddPattern(std::string_view text, Index policy);

  std::vector<Policy> policies_;
  std::vector<size_t> listed_keys_;
  std::optional<Index> default_;
  absl::flat_hash_map<std::string, Index> by_name_;
  absl::flat_hash_map<std::string, Index> listed_;  // Keys and patterns.
  absl::flat_hash_map<std::string, std::vector<Pattern>> patterns_by_prefix_;
  std::vector<size_t> prefix_lengths_;  // Ascending.
  // The bytes that a listed or matching key can begin with.
  std::bitset<256> initials_;
};

}  // namespace tokenbudget

#endif  // CORE_LEDGER_POLICY_SET_H_

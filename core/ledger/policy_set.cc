#include "core/ledger/policy_set.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tokenbudget/internal/absl_view.h"

namespace tokenbudget {
namespace {

// These are tried one by one.
constexpr size_t kMaxPatternsPerPrefix = 256;

// Whether `text` is each of `parts` in turn, with anything before each.
bool MatchesParts(std::string_view text,
                  const std::vector<std::string>& parts) {
  if (!text.ends_with(parts.back())) return false;
  text.remove_suffix(parts.back().size());
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    const size_t at = text.find(parts[i]);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + parts[i].size());
  }
  return true;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const PolicySet>> PolicySet::Single(
    int64_t limit, Duration window) {
  auto set = std::make_shared<PolicySet>();
  const auto index = set->Add(
      {.name = "default",
       .limits = {{.name = "tokens", .amount = limit, .window = window}}});
  if (!index.ok()) return index.status();
  set->default_ = *index;
  return set;
}

absl::StatusOr<PolicySet::Index> PolicySet::Add(Policy policy) {
  if (auto status = CheckPolicy(policy); !status.ok()) return status;
  const auto index = static_cast<Index>(policies_.size());
  if (!by_name_.try_emplace(policy.name, index).second) {
    return absl::InvalidArgumentError(
        absl::StrCat("two policies are named \"", policy.name, "\""));
  }
  policies_.push_back(std::move(policy));
  listed_keys_.push_back(0);
  return index;
}

absl::Status PolicySet::Assign(std::string_view key_or_pattern, Index policy) {
  if (auto status = CheckKey(key_or_pattern); !status.ok()) return status;
  const size_t star = key_or_pattern.find('*');
  if (star != std::string_view::npos) {
    const auto rivals =
        patterns_by_prefix_.find(AbslView(key_or_pattern.substr(0, star)));
    if (rivals != patterns_by_prefix_.end() &&
        rivals->second.size() == kMaxPatternsPerPrefix) {
      return absl::InvalidArgumentError(
          absl::StrCat("more than ", kMaxPatternsPerPrefix,
                       " patterns have the same text before their first *"));
    }
  }
  const auto [listed, added] =
      listed_.try_emplace(std::string(key_or_pattern), policy);
  if (!added) {
    if (listed->second == policy) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("this key is already listed under policy \"",
                     policies_[listed->second].name, "\""));
  }
  ++listed_keys_[policy];
  initials_.set(static_cast<uint8_t>(key_or_pattern[0]));
  if (star == 0) initials_.set();
  if (star != std::string_view::npos) AddPattern(key_or_pattern, policy);
  return absl::OkStatus();
}

void PolicySet::AddPattern(std::string_view text, Index policy) {
  const size_t star = text.find('*');
  patterns_by_prefix_[std::string(text.substr(0, star))].push_back(
      {.parts = absl::StrSplit(AbslView(text.substr(star + 1)), '*'),
       .length = text.size(),
       .order = listed_.size(),
       .policy = policy});
  const auto at = std::ranges::lower_bound(prefix_lengths_, star);
  if (at == prefix_lengths_.end() || *at != star) {
    prefix_lengths_.insert(at, star);
  }
}

absl::Status PolicySet::SetDefault(std::string_view name) {
  const std::optional<Index> index = Named(name);
  if (!index) {
    return absl::InvalidArgumentError(
        "the default policy is not one of the policies");
  }
  default_ = index;
  return absl::OkStatus();
}

std::optional<PolicySet::Index> PolicySet::Named(std::string_view name) const {
  const auto found = by_name_.find(AbslView(name));
  if (found == by_name_.end()) return std::nullopt;
  return found->second;
}

std::optional<PolicySet::Index> PolicySet::Match(std::string_view key) const {
  if (!key.empty() && !initials_[static_cast<uint8_t>(key[0])]) return default_;
  // A key with a `*` in it could equal a pattern's text, which is no exact
  // listing.
  if (const auto exact = listed_.find(AbslView(key));
      exact != listed_.end() && key.find('*') == std::string_view::npos) {
    return exact->second;
  }
  const Pattern* best = nullptr;
  for (const size_t length : prefix_lengths_) {
    if (length > key.size()) break;
    const auto found =
        patterns_by_prefix_.find(AbslView(key.substr(0, length)));
    if (found == patterns_by_prefix_.end()) continue;
    for (const Pattern& pattern : found->second) {
      const bool better =
          best == nullptr || pattern.length > best->length ||
          (pattern.length == best->length && pattern.order < best->order);
      if (better && MatchesParts(key.substr(length), pattern.parts)) {
        best = &pattern;
      }
    }
  }
  return best != nullptr ? best->policy : default_;
}

}  // namespace tokenbudget

#include "server/envoy/key_scheme.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "core/ledger/policy.h"

namespace tokenbudget {
namespace {

using PartKind = KeyTemplate::Part::Kind;
using Reserved = KeyScheme::Reserved;
using Utf8 = boost::locale::utf::utf_traits<char>;

// A shortened value keeps this much of its start, for patterns to match.
constexpr size_t kKeptBytes = 96;
constexpr size_t kDigestBytes = 16;

constexpr Reserved Reserve(std::string_view separators) {
  Reserved reserved{};
  std::fill_n(reserved.begin(), ' ', true);
  reserved[0x7f] = reserved['%'] = true;
  for (const unsigned char c : separators) reserved[c] = true;
  return reserved;
}

constexpr Reserved kReserved = Reserve("/=");

Reserved ReservedIn(std::span<const KeyTemplate> templates) {
  // The value is the whole key, and there is nothing to keep it apart from.
  if (templates.size() == 1 && templates[0].parts.size() == 1) {
    return Reserve("");
  }
  // One set for all templates, or `a:b` in `${org}` would be `${org}:${user}`.
  Reserved reserved = kReserved;
  for (const KeyTemplate& form : templates) {
    for (size_t i = 1; i < form.parts.size(); ++i) {
      if (form.parts[i].kind != PartKind::kLiteral) continue;
      const auto separator = static_cast<unsigned char>(form.parts[i].text[0]);
      reserved[separator] = true;
      // Encoding one byte of a character would leave text that is not UTF-8.
      if (separator >= 0x80) std::fill_n(&reserved[0x80], 0x80, true);
    }
  }
  return reserved;
}

bool IsUtf8(std::string_view text) {
  for (const auto* next = text.begin(); next != text.end();) {
    if (static_cast<unsigned char>(*next) < 0x80) {
      ++next;
    } else if (!boost::locale::utf::is_valid_codepoint(
                   Utf8::decode(next, text.end()))) {
      return false;
    }
  }
  return true;
}

void AppendHex(unsigned char byte, std::string& key) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  key.push_back(kDigits[byte >> 4]);
  key.push_back(kDigits[byte & 0xf]);
}

void Append(std::string_view value, const Reserved& reserved, bool shorten,
            std::string& key) {
  const size_t start = key.size();
  const bool is_text = IsUtf8(value);
  const auto is_encoded = [&](unsigned char byte) {
    return reserved[byte] || (byte >= 0x80 && !is_text);
  };
  // What lies further on cannot be part of a key.
  for (std::string_view rest = value.substr(0, kMaxKeyBytes + 1);;) {
    const size_t plain = std::ranges::find_if(rest, is_encoded) - rest.begin();
    key.append(rest.substr(0, plain));
    if (plain == rest.size()) break;
    key.push_back('%');
    AppendHex(rest[plain], key);
    rest.remove_prefix(plain + 1);
  }
  size_t end = start + kKeptBytes;
  if (!shorten || key.size() <= end + 2 + 2 * kDigestBytes) return;
  while (Utf8::is_trail(key[end])) --end;
  key.resize(end);
  key.append("%%");  // No encoded value has this.
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(value.data()), value.size(),
         digest.data());
  for (size_t i = 0; i < kDigestBytes; ++i) AppendHex(digest[i], key);
}

const rls::RateLimitDescriptor::Entry* Find(
    const rls::RateLimitDescriptor& descriptor, std::string_view name) {
  for (const auto& entry : descriptor.entries()) {
    if (entry.key() == name) return &entry;
  }
  return nullptr;
}

}  // namespace

KeyScheme::KeyScheme(std::string_view domain, const EnvoyDomain& config,
                     bool partitioned)
    : templates_(config.keys),
      policy_entry_(config.policy_entry),
      partition_by_(config.partition_by),
      reserved_(kReserved),
      reserved_in_templates_(ReservedIn(templates_)) {
  if (partitioned || !partition_by_.empty()) {
    for (const unsigned char brace : {'{', '}'}) {
      reserved_[brace] = reserved_in_templates_[brace] = true;
    }
  }
  Append(domain, reserved_, /*shorten=*/false, prefix_);
}

bool KeyScheme::BuildKey(const rls::RateLimitDescriptor& descriptor,
                         std::string& key) const {
  for (const bool shorten : {false, true}) {
    if (std::ranges::none_of(templates_, [&](const KeyTemplate& form) {
          return Expand(form, descriptor, shorten, key);
        })) {
      Spell(descriptor, shorten, key);
    }
    if (key.empty()) key.push_back('%');  // No value encodes to this.
    if (key.size() <= kMaxKeyBytes) return true;
  }
  return false;
}

std::string_view KeyScheme::PolicyOf(
    const rls::RateLimitDescriptor& descriptor) const {
  if (policy_entry_.empty()) return {};
  const auto* entry = Find(descriptor, policy_entry_);
  return entry == nullptr ? std::string_view() : entry->value();
}

bool KeyScheme::IsTagged(const rls::RateLimitDescriptor& descriptor) const {
  return !partition_by_.empty() && Find(descriptor, partition_by_) != nullptr;
}

std::vector<std::string> KeyScheme::Prefixes() const {
  std::vector<std::string> prefixes = {prefix_ + "/"};
  for (const KeyTemplate& form : templates_) {
    const KeyTemplate::Part& first = form.parts[0];
    prefixes.push_back(first.kind == PartKind::kLiteral ? first.text : "");
  }
  return prefixes;
}

void KeyScheme::AppendValue(const rls::RateLimitDescriptor::Entry& entry,
                            const Reserved& reserved, bool shorten,
                            std::string& key) const {
  if (partition_by_.empty() || entry.key() != partition_by_) {
    return Append(entry.value(), reserved, shorten, key);
  }
  // A tag must be the same in every key, and an empty one would be none.
  key.push_back('{');
  Append(entry.value(), reserved_, /*shorten=*/true, key);
  key.append(entry.value().empty() ? "%}" : "}");
}

bool KeyScheme::Expand(const KeyTemplate& form,
                       const rls::RateLimitDescriptor& descriptor, bool shorten,
                       std::string& key) const {
  key.clear();
  for (const KeyTemplate::Part& part : form.parts) {
    if (part.kind == PartKind::kLiteral) {
      key.append(part.text);
      continue;
    }
    const auto* entry = Find(descriptor, part.text);
    if (entry == nullptr) return false;
    AppendValue(*entry, reserved_in_templates_, shorten, key);
  }
  return true;
}

void KeyScheme::Spell(const rls::RateLimitDescriptor& descriptor, bool shorten,
                      std::string& key) const {
  // With the tier in the key, a change of tier would refill the budget. Alone,
  // it asks for one budget for the whole tier.
  const bool omit_policy =
      !policy_entry_.empty() && descriptor.entries_size() > 1;
  key = prefix_;
  for (const auto& entry : descriptor.entries()) {
    if (key.size() > kMaxKeyBytes) return;
    if (omit_policy && entry.key() == policy_entry_) continue;
    key.push_back('/');
    Append(entry.key(), reserved_, shorten, key);
    key.push_back('=');
    AppendValue(entry, reserved_, shorten, key);
  }
}

}  // namespace tokenbudget

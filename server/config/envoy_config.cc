#include "server/config/envoy_config.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "core/ledger/policy.h"
#include "server/config/yaml_field.h"

namespace tokenbudget {
namespace {

using PartKind = KeyTemplate::Part::Kind;

KeyTemplate ReadTemplate(const YamlField& field) {
  std::string_view rest = field.Text();
  field.Check(CheckKey(rest));
  KeyTemplate result;
  while (!rest.empty()) {
    const std::string_view literal = rest.substr(0, rest.find("${"));
    // Taken literally, `$org` or `{org}` would put every caller on one key.
    if (literal.find_first_of("${}") != std::string_view::npos) {
      field.Fail("write a descriptor's entry as ${name}");
    }
    if (literal.find('%') != std::string_view::npos) {
      field.Fail("a template cannot hold %, which escapes the entries' values");
    }
    if (!literal.empty()) {
      result.parts.push_back({PartKind::kLiteral, std::string(literal)});
      rest.remove_prefix(literal.size());
      continue;
    }
    if (!result.parts.empty() && result.parts.back().kind == PartKind::kEntry) {
      field.Fail(
          "put a separator such as / between two entries, or different "
          "values could make the same key");
    }
    const size_t end = rest.find_first_of("${}", 2);
    if (end == std::string_view::npos || rest[end] != '}' || end == 2) {
      field.Fail("${ must be followed by an entry's name and }");
    }
    result.parts.push_back(
        {PartKind::kEntry, std::string(rest.substr(2, end - 2))});
    rest.remove_prefix(end + 1);
  }
  return result;
}

std::string ReadEntryName(const YamlField* field) {
  if (field == nullptr) return {};
  if (field->Text().empty()) field->Fail("the entry's name is empty");
  return std::string(field->Text());
}

EnvoyDomain ReadDomain(const YamlField& field) {
  if (field.name().empty()) field.Fail("a domain's name is empty");
  const YamlRecord record(field,
                          {"charge", "keys", "policy_entry", "partition_by"});
  EnvoyDomain domain;
  const YamlField& charge = record.Require("charge");
  if (charge.Text() == "after_response") {
    domain.charge = EnvoyDomain::Charge::kAfterResponse;
  } else if (charge.Text() != "on_request") {
    charge.Fail("expected on_request or after_response");
  }
  domain.policy_entry = ReadEntryName(record.Find("policy_entry"));
  domain.partition_by = ReadEntryName(record.Find("partition_by"));
  const KeyTemplate::Part tag = {PartKind::kEntry, domain.partition_by};
  if (!tag.text.empty() && tag.text == domain.policy_entry) {
    record.Require("partition_by").Fail("the policy entry is no part of a key");
  }
  if (const YamlField* keys = record.Find("keys")) {
    for (const YamlField& item : keys->Items()) {
      const KeyTemplate& form = domain.keys.emplace_back(ReadTemplate(item));
      if (!tag.text.empty() && std::ranges::count(form.parts, tag) == 0) {
        item.Fail(
            "each template needs the entry that partition_by names; a key that "
            "all customers share needs a domain without partition_by");
      }
    }
  }
  return domain;
}

}  // namespace

EnvoyConfig ReadEnvoyConfig(const YamlField& section) {
  const YamlRecord record(section, {"domains"});
  EnvoyConfig config;
  for (const YamlField& domain : record.Require("domains").Entries()) {
    config.domains.emplace(std::string(domain.name()), ReadDomain(domain));
  }
  return config;
}

}  // namespace tokenbudget

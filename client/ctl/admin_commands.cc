// The commands of AdminService, apart from `cluster` and `top`.

#include <algorithm>
#include <iostream>
#include <map>

#include "absl/strings/str_cat.h"
#include "client/ctl/commands.h"
#include "client/ctl/output.h"
#include "client/ctl/table.h"

namespace tokenbudget::ctl {
namespace {

// Prints the answer as JSON, or for people with `print`.
template <typename Response, typename Printer>
Outcome Show(const Arguments& arguments,
             const absl::StatusOr<Response>& response, Printer print) {
  if (!response.ok()) return response.status();
  if (arguments.json) {
    PrintJson(*response);
  } else {
    print(*response);
  }
  return kExitOk;
}

std::string DescribeOverride(const v1::Override& value) {
  std::string text = value.policy();
  const std::map<std::string, int64_t> sorted(value.amounts().begin(),
                                              value.amounts().end());
  for (const auto& [name, amount] : sorted) {
    absl::StrAppend(&text, " ", name, "=", amount);
  }
  return Escape(text);
}

template <typename Response>
void PrintKey(const Response& response) {
  const v1::KeyStatus& status = response.status();
  std::cout << Escape(status.key()) << ": "
            << (status.policy().empty()
                    ? "no policy covers it"
                    : DescribeBalance(status.remaining(), status.debt()))
            << '\n';
  if (status.events() > 0) {
    std::cout << "held: " << status.held_tokens() << " tokens in "
              << status.events()
              << (status.events() == 1 ? " event" : " events") << ", kept for "
              << Describe(status.retention()) << '\n';
  }
  if (status.has_override()) {
    std::cout << "override: " << DescribeOverride(status.override()) << '\n';
  }
  PrintLimits(status.limits());
}

void PrintKeys(const v1::ListKeysResponse& page, Table& table) {
  for (const v1::KeyStatus& key : page.keys()) {
    table.Add(
        {Escape(key.key()),
         Escape(key.policy()) + (key.has_override() ? " (override)" : ""),
         absl::StrCat(key.held_tokens()),
         key.remaining() == INT64_MAX ? "-" : absl::StrCat(key.remaining()),
         absl::StrCat(key.debt()), absl::StrCat(key.events())});
  }
  table.Print();
}

template <typename Response>
void PrintPolicies(const Response& response) {
  Table table({"POLICY", "LIMIT", "COUNTS", ">WINDOW", ">AMOUNT", ">RESOLUTION",
               ">LISTED KEYS"});
  for (const v1::Policy& policy : response.policies()) {
    const std::string name = absl::StrCat(
        Escape(policy.name()),
        policy.name() == response.default_policy() ? " (default)" : "",
        policy.shadow() ? " (shadow)" : "");
    for (const v1::Limit& limit : policy.limits()) {
      table.Add(
          {name, Escape(limit.name()), Describe(limit.meter()),
           Describe(limit.window()), absl::StrCat(limit.amount()),
           limit.has_resolution() ? Describe(limit.resolution()) : "exact",
           absl::StrCat(policy.listed_keys())});
    }
  }
  table.Print();
}

}  // namespace

Outcome Inspect(Client& client, const Arguments& arguments) {
  return Show(arguments,
              client.admin().InspectKey(arguments.key, arguments.policy),
              PrintKey<v1::InspectKeyResponse>);
}

// Millions of keys are printed as they come, so that memory stays at one page.
Outcome Keys(Client& client, const Arguments& arguments) {
  constexpr int kPageSize = 1000;
  int64_t wanted = arguments.count > 0 ? arguments.count : INT64_MAX;
  v1::ListKeysRequest request;
  request.set_prefix(arguments.prefix);
  Table table({"KEY", "POLICY", ">HELD", ">REMAINING", ">DEBT", ">EVENTS"});
  do {
    request.set_page_size(
        static_cast<int>(std::min<int64_t>(wanted, kPageSize)));
    absl::StatusOr<v1::ListKeysResponse> page =
        client.admin().ListKeys(request);
    if (!page.ok()) return page.status();
    if (arguments.json) {
      for (const v1::KeyStatus& key : page->keys()) PrintJson(key);
    } else {
      PrintKeys(*page, table);
    }
    wanted -= page->keys_size();
    request.set_page_token(page->next_page_token());
  } while (wanted > 0 && !request.page_token().empty());
  return kExitOk;
}

Outcome Reset(Client& client, const Arguments& arguments) {
  return Show(arguments, client.admin().ResetKey(arguments.key),
              [](const v1::ResetKeyResponse& response) {
                std::cout << "reset: " << response.released_tokens()
                          << " tokens released\n";
              });
}

Outcome Override(Client& client, const Arguments& arguments) {
  if (arguments.clear) {
    return Show(arguments, client.admin().ClearOverride(arguments.key),
                [](const v1::ClearOverrideResponse& response) {
                  std::cout
                      << (response.cleared() ? "override cleared\n"
                                             : "the key had no override\n");
                });
  }
  if (arguments.policy.empty() && arguments.amounts.empty()) {
    return absl::InvalidArgumentError(
        "override needs LIMIT=AMOUNT, --policy or --clear");
  }
  v1::Override value;
  value.set_policy(arguments.policy);
  for (const auto& [name, amount] : arguments.amounts) {
    if (!value.mutable_amounts()->insert({name, amount}).second) {
      return absl::InvalidArgumentError(
          absl::StrCat("the limit ", name, " is given twice"));
    }
  }
  return Show(arguments, client.admin().SetOverride(arguments.key, value),
              PrintKey<v1::SetOverrideResponse>);
}

Outcome Policies(Client& client, const Arguments& arguments) {
  return Show(arguments, client.admin().GetPolicies(),
              PrintPolicies<v1::GetPoliciesResponse>);
}

Outcome Reload(Client& client, const Arguments& arguments) {
  return Show(arguments, client.admin().ReloadPolicies(),
              PrintPolicies<v1::ReloadPoliciesResponse>);
}

}  // namespace tokenbudget::ctl

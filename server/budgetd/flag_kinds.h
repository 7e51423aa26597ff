#ifndef SERVER_BUDGETD_FLAG_KINDS_H_
#define SERVER_BUDGETD_FLAG_KINDS_H_

// Flags that take amounts, durations and sizes.

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>

#include "core/ledger/policy.h"
#include "server/config/quantity.h"

namespace tokenbudget {

// Adds an option that is read by ParseAmount or ParseDuration.
template <typename Value, typename Target>
CLI::Option* AddQuantity(CLI::App& app, const std::string& name, Target& target,
                         absl::StatusOr<Value> (*parse)(std::string_view),
                         const std::string& help) {
  return app.add_option_function<std::string>(
      name,
      [name, &target, parse](const std::string& text) {
        const absl::StatusOr<Value> value = parse(text);
        if (!value.ok()) {
          throw CLI::ValidationError(name,
                                     std::string(value.status().message()));
        }
        target = *value;
      },
      help);
}

inline absl::StatusOr<Duration> ParsePeriod(std::string_view text) {
  absl::StatusOr<Duration> period = ParseDuration(text);
  if (period.ok() && (*period < kMinWindow || *period > kMaxWindow)) {
    return absl::InvalidArgumentError("it must be from 1ms to 366d");
  }
  return period;
}

inline CLI::Option* AddDuration(CLI::App& app, const std::string& name,
                                Duration& target, const std::string& help) {
  const bool may_be_zero = target == Duration::zero();
  return AddQuantity(app, name, target,
                     may_be_zero ? ParseDuration : ParsePeriod, help)
      ->type_name("DURATION")
      ->default_str(FormatDuration(target));
}

inline CLI::Option* AddSize(CLI::App& app, const char* name, size_t& target,
                            size_t least, const char* help) {
  return app.add_option(name, target, help)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->check(CLI::Range(least, size_t{1} << 50).description(""))
      ->type_name("SIZE");
}

}  // namespace tokenbudget

#endif  // SERVER_BUDGETD_FLAG_KINDS_H_

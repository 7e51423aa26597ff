// budgetctl's commands. Each prints its answer and returns the exit code, or an
// error for main to print.

#ifndef CLIENT_CTL_COMMANDS_H_
#define CLIENT_CTL_COMMANDS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tokenbudget/client.h"

namespace tokenbudget::ctl {

inline constexpr int kExitOk = 0;
inline constexpr int kExitDenied = 1;
inline constexpr int kExitError = 2;

// A further key of the call, from --also and the options that qualify it.
struct FurtherKey {
  std::string key;
  std::optional<int64_t> tokens;
  std::string policy;
};

// The parsed command line. A command reads the fields that it has options for.
struct Arguments {
  ClientOptions client;
  bool json = false;

  std::string key;
  std::string handle;
  int64_t tokens = 0;
  std::string policy;
  std::string request_id;
  std::vector<FurtherKey> also;
  std::chrono::nanoseconds wait{};

  std::string prefix;
  // 0: the command's default.
  int count = 0;
  std::vector<std::pair<std::string, int64_t>> amounts;
  bool clear = false;
  std::chrono::nanoseconds interval = std::chrono::seconds(1);
  bool once = false;
};

using Outcome = absl::StatusOr<int>;

Outcome Spend(Client& client, const Arguments& arguments);
Outcome Remaining(Client& client, const Arguments& arguments);
Outcome Reserve(Client& client, const Arguments& arguments);
Outcome Settle(Client& client, const Arguments& arguments);
Outcome Record(Client& client, const Arguments& arguments);

Outcome Inspect(Client& client, const Arguments& arguments);
Outcome Keys(Client& client, const Arguments& arguments);
Outcome Reset(Client& client, const Arguments& arguments);
Outcome Override(Client& client, const Arguments& arguments);
Outcome Policies(Client& client, const Arguments& arguments);
Outcome Reload(Client& client, const Arguments& arguments);
Outcome Cluster(Client& client, const Arguments& arguments);
Outcome Top(Client& client, const Arguments& arguments);

Outcome Health(const Arguments& arguments);

}  // namespace tokenbudget::ctl

#endif  // CLIENT_CTL_COMMANDS_H_

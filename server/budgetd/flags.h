#ifndef SERVER_BUDGETD_FLAGS_H_
#define SERVER_BUDGETD_FLAGS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/budgetd/options.h"

namespace tokenbudget {

struct Invocation {
  enum class Action : uint8_t {
    kNone,  // Help or the version was printed.
    kServe,
    kCheckConfig,
    kRepair,
    kImport,
  };

  Action action = Action::kServe;
  ServerOptions options;
};

// Reads the flags, the BUDGETD_* variables and the config file, and sets the
// log format.
absl::StatusOr<Invocation> ParseFlags(int argc, char** argv);

}  // namespace tokenbudget

#endif  // SERVER_BUDGETD_FLAGS_H_

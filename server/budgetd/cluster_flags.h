#ifndef SERVER_BUDGETD_CLUSTER_FLAGS_H_
#define SERVER_BUDGETD_CLUSTER_FLAGS_H_

#include <CLI/App.hpp>
#include <string>

#include "absl/status/status.h"
#include "server/access/access.h"
#include "server/cluster/options.h"

namespace tokenbudget {

void AddClusterFlags(CLI::App& app, ClusterOptions& cluster,
                     std::string& import_from);
// What serving needs, and an import does not.
absl::Status CheckNodeFlags(const ClusterOptions& cluster,
                            const AccessOptions& access);

}  // namespace tokenbudget

#endif  // SERVER_BUDGETD_CLUSTER_FLAGS_H_

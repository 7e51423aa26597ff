#ifndef SERVER_CLUSTER_IMPORT_H_
#define SERVER_CLUSTER_IMPORT_H_

#include "absl/status/statusor.h"
#include "core/ledger/state.h"
#include "server/cluster/options.h"
#include "server/config/envoy_config.h"
#include "server/journal/options.h"

namespace tokenbudget::cluster {

// Creates a cluster that holds what a stopped single server's journal does, and
// returns how much that is. The cluster appears whole or not at all, so after
// an error it can be run again. The folder keeps its data. `max_bytes` is each
// partition's share of memory.
absl::StatusOr<LedgerStats> Import(const JournalOptions& source,
                                   const ClusterOptions& options,
                                   const EnvoyConfig& envoy, size_t max_bytes);

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_IMPORT_H_

#ifndef SERVER_BUDGETD_OPTIONS_H_
#define SERVER_BUDGETD_OPTIONS_H_

#include <cstddef>
#include <optional>
#include <string>

#include "core/ledger/ledger.h"
#include "server/access/access.h"
#include "server/cluster/options.h"
#include "server/config/config.h"
#include "server/http/http_port.h"
#include "server/io/port.h"
#include "server/journal/options.h"
#include "server/queue/dispatcher.h"

namespace tokenbudget {

// docs/operations.md describes the flag behind each of these.
struct ServerOptions {
  Config config;
  // Where `config` came from, to be watched and reloaded; or empty.
  std::string config_path;

  // At most one of these; neither for a server in memory.
  std::optional<JournalOptions> journal;
  std::optional<ClusterOptions> cluster;

  std::string listen = "127.0.0.1:50051";
  std::string gateway_listen;  // Off when empty.
  std::string http_listen;     // Off when empty.
  int gateway_threads = 1;
  // The limits of both of those ports. The buffer limit is derived from
  // `max_memory`.
  PortLimits port_limits;
  HttpOptions http;               // Its limits are replaced by `port_limits`.
  size_t max_connections = 4096;  // On each port.
  AccessOptions access;

  size_t max_memory = size_t{1} << 30;
  // Its max_bytes is derived from `max_memory`.
  LedgerOptions ledger;
  DispatcherOptions queue;
  // Between reporting NOT_SERVING and refusing calls.
  Duration shutdown_delay{};
};

}  // namespace tokenbudget

#endif  // SERVER_BUDGETD_OPTIONS_H_

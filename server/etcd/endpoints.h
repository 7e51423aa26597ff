#ifndef SERVER_ETCD_ENDPOINTS_H_
#define SERVER_ETCD_ENDPOINTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/etcd/options.h"

namespace tokenbudget::etcd {

struct Endpoints {
  std::vector<std::string> addresses;  // HOST:PORT. At least one, none twice.
  bool tls = false;
};

absl::StatusOr<Endpoints> ParseEndpoints(const Options& options);

}  // namespace tokenbudget::etcd

#endif  // SERVER_ETCD_ENDPOINTS_H_

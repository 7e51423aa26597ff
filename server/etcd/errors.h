#ifndef SERVER_ETCD_ERRORS_H_
#define SERVER_ETCD_ERRORS_H_

#include <string>

#include "absl/status/status.h"

namespace tokenbudget::etcd {

absl::Status Invalid(const std::string& message);

// What `address` or the connection to it said, with the code that Client
// promises. etcd's own codes vary with the version and the path taken.
absl::Status Translate(absl::StatusCode code, const std::string& message,
                       const std::string& address);

// These take what Translate gave. Either means that nothing was applied.
bool IsTurnedAway(const absl::Status& status);  // Another member may do.
bool NeedsLogin(const absl::Status& status);    // A new token may do.

}  // namespace tokenbudget::etcd

#endif  // SERVER_ETCD_ERRORS_H_

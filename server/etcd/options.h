#ifndef SERVER_ETCD_OPTIONS_H_
#define SERVER_ETCD_OPTIONS_H_

#include <chrono>
#include <string>
#include <vector>

#include "tokenbudget/time.h"

namespace tokenbudget::etcd {

// How to reach etcd. The files are read again whenever a connection or a login
// has to be replaced, so they can be rotated.
struct Options {
  // Each is HOST[:PORT] or a list of them, with or without http:// or https://.
  std::vector<std::string> endpoints;
  // Any of these three means TLS, as does https://. With no `ca_file` the
  // system's authorities are trusted.
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  std::string user;
  std::string password_file;
  Duration timeout = std::chrono::seconds(2);  // Of each call.
};

}  // namespace tokenbudget::etcd

#endif  // SERVER_ETCD_OPTIONS_H_

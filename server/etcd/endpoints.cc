#include "server/etcd/endpoints.h"

#include <algorithm>
#include <regex>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/etcd/errors.h"

namespace tokenbudget::etcd {

absl::StatusOr<Endpoints> ParseEndpoints(const Options& options) {
  const std::regex form(
      R"((?:(https?)://)?([\w.-]{1,253}|\[[\w:.%]{2,64}\])(?::(\d{1,5}))?/?)");
  Endpoints parsed;
  parsed.tls = !options.ca_file.empty() || !options.cert_file.empty() ||
               !options.key_file.empty();
  bool plain = false;
  const std::vector<std::string> typed = absl::StrSplit(
      absl::AsciiStrToLower(absl::StrJoin(options.endpoints, ",")),
      absl::ByAnyChar(",; \t\r\n"), absl::SkipEmpty());
  for (const std::string& endpoint : typed) {
    // It is not quoted, since it may hold a password.
    if (endpoint.find('@') != std::string::npos) {
      return Invalid("an endpoint cannot hold a user or a password");
    }
    std::smatch parts;
    const bool matches = std::regex_match(endpoint, parts, form);
    const int port = matches && parts[3].matched ? std::stoi(parts[3]) : 2379;
    if (!matches || port < 1 || port > 65535) {
      return Invalid(absl::StrCat(
          "the endpoint \"", absl::CHexEscape(endpoint),
          "\" is not HOST:PORT, [IPV6]:PORT or an http(s):// form of them"));
    }
    plain |= parts[1] == "http";
    parsed.tls |= parts[1] == "https";
    const std::string address = absl::StrCat(parts[2].str(), ":", port);
    if (std::ranges::count(parsed.addresses, address) == 0) {
      parsed.addresses.push_back(address);
    }
  }
  if (parsed.addresses.empty()) return Invalid("no endpoint is given");
  if (plain && parsed.tls) {
    return Invalid(
        "an http:// endpoint cannot go with https:// or with TLS files");
  }
  return parsed;
}

}  // namespace tokenbudget::etcd

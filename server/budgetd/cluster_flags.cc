#include "server/budgetd/cluster_flags.h"

#include <chrono>
#include <regex>

#include "server/budgetd/flag_kinds.h"
#include "server/partition/placement.h"

namespace tokenbudget {

void AddClusterFlags(CLI::App& app, ClusterOptions& cluster,
                     std::string& import_from) {
  app.option_defaults()->group("Cluster");
  CLI::Option* const etcd =
      app.add_option("--etcd", cluster.etcd.endpoints,
                     "Run in a cluster on these members of etcd")
          ->type_name("HOST:PORT,...");
  const auto add = [&](const char* name, auto& value, const char* type,
                       const char* help) {
    return app.add_option(name, value, help)
        ->type_name(type)
        ->capture_default_str()
        ->needs(etcd);
  };
  add("--advertise", cluster.advertise, "HOST[:PORT]",
      "Where the other nodes reach --listen");
  add("--partitions", cluster.partitions, "N",
      "Fixed when the cluster is created")
      ->check(CLI::Range(1U, kMaxPartitions).description(""));
  add("--peer-ca", cluster.peer_tls.ca_file, "FILE",
      "The authority of the other nodes' --tls-cert")
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
  add("--peer-name", cluster.peer_tls.name, "NAME",
      "The name in their certificates, if not their --advertise host")
      ->needs("--peer-ca");
  add("--etcd-prefix", cluster.prefix, "TEXT", "Of the cluster's keys in etcd");
  add("--etcd-ca", cluster.etcd.ca_file, "FILE",
      "Speak TLS to etcd, and trust this authority");
  add("--etcd-cert", cluster.etcd.cert_file, "FILE",
      "A client certificate for etcd");
  add("--etcd-key", cluster.etcd.key_file, "FILE", "Its private key");
  add("--etcd-user", cluster.etcd.user, "NAME", "A user of etcd");
  add("--etcd-password-file", cluster.etcd.password_file, "FILE",
      "That user's password");
  AddDuration(app, "--etcd-lease", cluster.lease,
              "How long a silent node keeps its partitions")
      ->needs(etcd);
  AddSize(app, "--etcd-quota", cluster.quota, size_t{1} << 20,
          "The room in etcd; the ledger gets an eighth")
      ->default_str("2GiB")
      ->needs(etcd);
  app.add_flag("--etcd-compact", cluster.compact_history,
               "With =false, leave compacting etcd's history to others")
      ->needs(etcd);
  add("--import", import_from, "DIR",
      "Create the cluster from a stopped server's --data-dir, and exit");
}

absl::Status CheckNodeFlags(const ClusterOptions& cluster,
                            const AccessOptions& access) {
  if (cluster.lease < std::chrono::seconds(2)) {
    return absl::InvalidArgumentError("--etcd-lease must be at least 2s");
  }
  // A name or an IPv4 address, or an IPv6 address in brackets, but not the one
  // that stands for all.
  static const std::regex kAddress(
      R"((?!0\.0\.0\.0|\[::\])([\w.-]+|\[[\w:.%]+\])(?::(\d{1,5}))?)");
  if (std::smatch parts;
      !std::regex_match(cluster.advertise, parts, kAddress) ||
      (parts[2].matched && std::stoi(parts[2]) > 65535)) {
    return absl::InvalidArgumentError(
        "--etcd needs --advertise HOST or HOST:PORT, at which the other nodes "
        "reach this one");
  }
  if (access.tls_cert.empty() != cluster.peer_tls.ca_file.empty()) {
    return absl::InvalidArgumentError(
        "in a cluster, --tls-cert and --peer-ca need each other");
  }
  return absl::OkStatus();
}

}  // namespace tokenbudget

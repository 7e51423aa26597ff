#include "server/budgetd/flags.h"

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "server/budgetd/cluster_flags.h"
#include "server/budgetd/flag_kinds.h"
#include "server/budgetd/memory.h"
#include "server/config/quantity.h"
#include "server/log/log.h"

namespace tokenbudget {
namespace {

constexpr size_t kLeastShare = 1 << 20;

// The flags that are not simply fields of the options.
struct Flags {
  std::optional<int64_t> limit;
  std::optional<Duration> window;
  bool check_config = false;
  JournalOptions journal;
  bool in_memory = false;
  bool repair = false;
  ClusterOptions cluster;
  std::string import_from;
  std::string log_format = "text";
};

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A folder from the environment, as the image sets, is only a default.
bool NamesFolder(const Flags& flags) {
  const std::string& directory = flags.journal.directory;
  return !directory.empty() && directory != Variable("BUDGETD_DATA_DIR");
}

void AddBudgetFlags(CLI::App& app, Flags& flags, ServerOptions& options) {
  app.option_defaults()->group("Budgets");
  AddQuantity(app, "--limit", flags.limit, ParseAmount,
              "Tokens that each key may spend in any --window")
      ->type_name("N");
  AddQuantity(app, "--window", flags.window, ParsePeriod,
              "The rolling window, such as 60s or 30d")
      ->type_name("DURATION");
  app.add_option("--config", options.config_path,
                 "Policies in YAML, instead of --limit and --window")
      ->type_name("FILE");
  app.add_flag("--check-config", flags.check_config,
               "Check the config and exit");
  AddDuration(app, "--id-horizon", options.ledger.id_horizon,
              "How long request ids are remembered");
  AddDuration(app, "--reservation-lifetime",
              options.ledger.reservation_lifetime,
              "How long a reservation can be settled");
}

absl::StatusOr<std::optional<Duration>> ParseSync(std::string_view text) {
  if (text == "always") return std::nullopt;
  const absl::StatusOr<Duration> interval = ParsePeriod(text);
  if (!interval.ok()) return interval.status();
  return *interval;
}

void AddJournalFlags(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("Journal");
  JournalOptions& journal = flags.journal;
  app.add_option("--data-dir", journal.directory,
                 "The journal's folder; by default $XDG_STATE_HOME/tokenbudget")
      ->type_name("DIR");
  app.add_flag("--in-memory", flags.in_memory,
               "Keep no journal, so that a restart refills every budget");
  AddQuantity(app, "--sync", journal.sync_interval, ParseSync,
              "Sync before each reply, or at an interval such as 1s")
      ->type_name("always|DURATION")
      ->default_str("always");
  app.add_flag("--credit-downtime", journal.credit_downtime,
               "With =false, spend does not age while the server is down");
  AddSize(app, "--compact-after", journal.compact_after_bytes, 1,
          "How far the log may grow when the live state is smaller")
      ->capture_default_str();
  app.add_flag("--repair", flags.repair,
               "Copy a damaged journal aside, salvage it and exit");
}

absl::Status ChooseCluster(Flags& flags, ServerOptions& options) {
  ClusterOptions& cluster = options.cluster.emplace(flags.cluster);
  cluster.compact_after_bytes = flags.journal.compact_after_bytes;
  if (flags.in_memory || flags.repair || NamesFolder(flags) ||
      flags.journal.sync_interval) {
    return absl::InvalidArgumentError(
        "--etcd excludes --in-memory, --data-dir, --sync and --repair; "
        "--import "
        "brings a data folder into a cluster");
  }
  if (LedgerShare(options) < kLeastShare) {
    return absl::InvalidArgumentError(
        "each partition would have less than 1 MiB: raise --etcd-quota or "
        "--max-memory, or use fewer --partitions");
  }
  if (!flags.import_from.empty()) {
    options.journal = flags.journal;
    options.journal->directory = flags.import_from;
    return absl::OkStatus();
  }
  return CheckNodeFlags(cluster, options.access);
}

absl::Status ChooseJournal(Flags& flags, ServerOptions& options) {
  if (!flags.cluster.etcd.endpoints.empty())
    return ChooseCluster(flags, options);
  std::string& directory = flags.journal.directory;
  if (flags.in_memory) {
    if (flags.repair || NamesFolder(flags)) {
      return absl::InvalidArgumentError(
          "--in-memory excludes --data-dir and --repair");
    }
    return absl::OkStatus();
  }
  if (directory.empty()) {
    if (Variable("XDG_STATE_HOME").starts_with('/')) {
      directory = Variable("XDG_STATE_HOME") + "/tokenbudget";
    } else if (Variable("HOME").starts_with('/')) {
      directory = Variable("HOME") + "/.local/state/tokenbudget";
    } else {
      return absl::InvalidArgumentError(
          "HOME is not set: give --data-dir or --in-memory");
    }
  }
  options.journal = flags.journal;
  return absl::OkStatus();
}

void AddNetworkFlags(CLI::App& app, ServerOptions& options) {
  app.option_defaults()->group("Network");
  const auto text = [&](const char* name, std::string& value, const char* type,
                        const char* help) {
    app.add_option(name, value, help)->type_name(type)->capture_default_str();
  };
  text("--listen", options.listen, "HOST:PORT", "The whole gRPC API");
  text("--gateway-listen", options.gateway_listen, "HOST:PORT",
       "Faster unary gRPC, for gateways");
  text("--http-listen", options.http_listen, "HOST:PORT",
       "JSON, /v1/check, health and metrics");
  app.add_option("--gateway-threads", options.gateway_threads,
                 "I/O threads of the gateway port")
      ->check(CLI::Range(1, 256).description(""))
      ->type_name("N")
      ->capture_default_str();
  AddDuration(app, "--idle-timeout", options.port_limits.idle_timeout,
              "When the gateway and HTTP ports close an idle connection");
  text("--check-key-header", options.http.key_header, "NAME",
       "The key of /v1/check");
  text("--check-cost-header", options.http.cost_header, "NAME", "Its cost");
  text("--check-policy-header", options.http.policy_header, "NAME",
       "Its policy");
}

void AddAccessFlags(CLI::App& app, AccessOptions& access) {
  app.option_defaults()->group("Access");
  const auto file = [&](const char* name, std::string& path, const char* help) {
    return app.add_option(name, path, help)->type_name("FILE");
  };
  file("--token-file", access.token_file,
       "Bearer tokens for calls, one a line");
  file("--admin-token-file", access.admin_token_file,
       "Bearer tokens for AdminService");
  auto* cert =
      file("--tls-cert", access.tls_cert, "Serve TLS with this PEM chain");
  cert->needs(
      file("--tls-key", access.tls_key, "Its private key")->needs(cert));
  file("--tls-client-ca", access.tls_client_ca,
       "Require client certificates from this authority")
      ->needs(cert);
  app.add_flag("--allow-unauthenticated", access.allow_unauthenticated,
               "Listen beyond loopback with no credentials");
}

void AddProcessFlags(CLI::App& app, Flags& flags, ServerOptions& options) {
  app.option_defaults()->group("Limits and logging");
  options.max_memory = AvailableMemory() / 4 * 3;
  AddSize(app, "--max-memory", options.max_memory, size_t{1} << 20,
          "Such as 2GiB; by default 75% of the cgroup's or machine's");
  const auto count = [&](const char* name, size_t& value, const char* help) {
    app.add_option(name, value, help)
        ->check(CLI::Range(1, 10'000'000).description(""))
        ->type_name("N")
        ->capture_default_str();
  };
  count("--queue-depth", options.queue.depth,
        "Keys and KiB of requests that may wait at once");
  count("--max-connections", options.max_connections,
        "Connections to each port");
  AddDuration(app, "--shutdown-delay", options.shutdown_delay,
              "How long to go on answering after SIGTERM, as NOT_SERVING");
  app.add_option("--log-format", flags.log_format, "The form of standard error")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
}

absl::StatusOr<Config> ConfigOf(const Flags& flags, const std::string& path) {
  if (!path.empty() && !flags.limit && !flags.window) return LoadConfig(path);
  if (!path.empty() || !flags.limit || !flags.window) {
    return absl::InvalidArgumentError(
        "give either --limit N and --window DURATION, or --config FILE "
        "(BUDGETD_* variables count too)");
  }
  auto policies = PolicySet::Single(*flags.limit, *flags.window);
  if (!policies.ok()) return policies.status();
  return Config{.policies = *std::move(policies), .envoy = {}};
}

}  // namespace

absl::StatusOr<Invocation> ParseFlags(int argc, char** argv) {
  Invocation invocation;
  Flags flags;
  CLI::App app("Serves exact rolling-window token budgets.", "budgetd");
  AddBudgetFlags(app, flags, invocation.options);
  AddJournalFlags(app, flags);
  AddClusterFlags(app, flags.cluster, flags.import_from);
  AddNetworkFlags(app, invocation.options);
  AddAccessFlags(app, invocation.options.access);
  AddProcessFlags(app, flags, invocation.options);
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    // An unset shell variable must not turn a token file or a journal off.
    if (option->get_type_name() == "FILE" || option->get_type_name() == "DIR") {
      option->check([](const std::string& path) {
        return path.empty() ? "the path is empty" : "";
      });
    }
    option->envname("BUDGETD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(
                                     option->get_lnames()[0], {{"-", "_"}})));
  }
  app.option_defaults()->group("Options");
  app.set_version_flag("--version", "budgetd " TOKENBUDGET_VERSION);
  app.footer("Example: budgetd --limit 200000 --window 60s");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    app.exit(done);
    invocation.action = Invocation::Action::kNone;
    return invocation;
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }

  if (flags.log_format == "json") SetLogFormat(LogFormat::kJson);
  if (flags.check_config) {
    invocation.action = Invocation::Action::kCheckConfig;
  } else if (auto status = ChooseJournal(flags, invocation.options);
             !status.ok()) {
    return status;
  } else if (flags.repair) {
    invocation.action = Invocation::Action::kRepair;
    return invocation;
  } else if (!flags.import_from.empty()) {
    invocation.action = Invocation::Action::kImport;
  }
  absl::StatusOr<Config> config =
      ConfigOf(flags, invocation.options.config_path);
  if (!config.ok()) return config.status();
  invocation.options.config = *std::move(config);
  return invocation;
}

}  // namespace tokenbudget

// budgetctl's command line.

#include <clocale>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iostream>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "client/ctl/commands.h"
#include "client/ctl/output.h"
#include "client/ctl/table.h"
#include "client/replay/command.h"
#include "server/config/quantity.h"

namespace tokenbudget::ctl {
namespace {

template <typename T>
T OrRefuse(const std::string& option, absl::StatusOr<T> parsed) {
  if (parsed.ok()) return *std::move(parsed);
  throw CLI::ValidationError(option, std::string(parsed.status().message()));
}

// Splits at the last `=`, since a key may contain one too.
std::pair<std::string, std::string> SplitPair(const std::string& option,
                                              const std::string& text) {
  const size_t at = text.rfind('=');
  if (at == std::string::npos) {
    throw CLI::ValidationError(option, "no = in \"" + text + '"');
  }
  return {text.substr(0, at), text.substr(at + 1)};
}

int Fail(const std::string& message) {
  std::cerr << "budgetctl: " << message << '\n';
  return kExitError;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "budgetctl " TOKENBUDGET_VERSION);
    app_.footer(
        "Amounts may be written 1500, 1_500 or 1.5k, and durations 250ms, 90s "
        "or 1h30m.\nExit status: 0 accepted or done, 1 denied or unhealthy, "
        "2 error.");
    app_.fallthrough();
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(34);
    AddConnectionOptions();
    AddBudgetCommands();
    AddAdminCommands();
    app_.add_subcommand("health", "Check that the server is serving")
        ->group("Other commands")
        ->callback([this] { Finish(Health(Complete())); });
    AddReplayCommand(app_, arguments_.json, exit_code_);
    app_.get_subcommand("replay")->group("Other commands");
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& shown) {
      return app_.exit(shown);
    } catch (const CLI::ParseError& error) {
      return Fail(Escape(error.what()) + " (see --help)");
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kExitError;
    }
    return std::cout.flush() ? exit_code_ : Fail("cannot write the output");
  }

 private:
  using Command = Outcome (*)(Client&, const Arguments&);

  static CLI::Option* WithVariable(CLI::Option* option) {
    return option->envname(absl::AsciiStrToUpper(absl::StrReplaceAll(
        option->get_name(), {{"--", "budgetctl_"}, {"-", "_"}})));
  }

  static CLI::Option* AddDuration(CLI::App& app, const std::string& name,
                                  Duration& value, const std::string& help) {
    const auto parse = [name, &value](const std::string& text) {
      value = OrRefuse(name, ParseDuration(text));
      if (value == Duration::zero() && name != "--wait") {
        throw CLI::ValidationError(name, "must be above zero");
      }
    };
    return app.add_option_function<std::string>(name, parse, help)
        ->type_name("DURATION")
        ->default_str(FormatDuration(value));
  }

  void AddConnectionOptions() {
    ClientOptions& client = arguments_.client;
    client.wait_for_server = false;
    const auto text = [this](const std::string& name, std::string& value,
                             const std::string& type, const std::string& help) {
      return WithVariable(app_.add_option(name, value, help)->type_name(type));
    };
    text("--server", client.server, "ADDR", "budgetd's host:port")
        ->capture_default_str();
    WithVariable(app_.add_flag("--json", arguments_.json, "Print JSON"));
    WithVariable(AddDuration(app_, "--timeout", client.timeout,
                             "How long to wait for each answer"));
    text("--token-file", client.token.file, "FILE", "Holds the bearer token");
    text("--token", client.token.value, "TOKEN",
         "The token itself; prefer the variable, which ps does not show");
    text("--admin-token-file", client.admin_token.file, "FILE",
         "Holds the token for the admin commands");
    text("--admin-token", client.admin_token.value, "TOKEN",
         "The admin token itself");
    WithVariable(app_.add_flag("--tls", use_tls_,
                               "Use TLS; each --tls-* option implies it"));
    text("--tls-ca", tls_.ca_file, "FILE",
         "Authorities to trust instead of the system's");
    text("--tls-cert", tls_.cert_file, "FILE", "Certificate for mutual TLS");
    text("--tls-key", tls_.key_file, "FILE", "Its private key");
    text("--tls-server-name", tls_.server_name, "NAME",
         "Name to expect in the server's certificate");
  }

  CLI::App& Add(const std::string& name, Command command,
                const std::string& help) {
    CLI::App& added = *app_.add_subcommand(name, help)->group(group_);
    added.footer("budgetctl --help shows --server, --json, TLS and tokens.");
    added.callback([this, command] {
      absl::StatusOr<Client> client = Client::Create(Complete().client);
      Finish(client.ok() ? command(*client, arguments_) : client.status());
    });
    return added;
  }

  CLI::App& WithKey(CLI::App& command) {
    command.add_option("KEY", arguments_.key, "Whose budget")
        ->type_name("")
        ->required();
    return command;
  }

  CLI::App& WithPolicy(CLI::App& command) {
    command
        .add_option("--policy", arguments_.policy,
                    "The policy that judges the key")
        ->type_name("NAME");
    return command;
  }

  // An option that is given once for each value, in the order typed.
  static CLI::Option* AddRepeated(
      CLI::App& command, const std::string& name, const std::string& type,
      const std::string& help, const std::function<void(std::string)>& take) {
    return command.add_option(name, help)
        ->type_name(type)
        ->expected(1)
        ->take_all()
        ->each(take);
  }

  void AddAmounts(CLI::App& command, const std::string& help) {
    command
        .add_option_function<std::string>(
            "TOKENS",
            [this](const std::string& text) {
              arguments_.tokens = OrRefuse("TOKENS", ParseAmount(text));
            },
            help)
        ->type_name("")
        ->required();
    AddRepeated(command, "--also", "KEY[=TOKENS]",
                "A further key of the same call; KEY= if it contains a =",
                [this](const std::string& text) {
                  FurtherKey& further = arguments_.also.emplace_back();
                  further.key = text;
                  if (text.find('=') == std::string::npos) return;
                  const auto [key, amount] = SplitPair("--also", text);
                  further.key = key;
                  if (amount.empty()) return;
                  further.tokens = OrRefuse("--also", ParseAmount(amount));
                });
  }

  CLI::App& AddCharging(const std::string& name, Command run,
                        const std::string& help, const std::string& amount) {
    CLI::App& command = WithPolicy(WithKey(Add(name, run, help)));
    AddAmounts(command, amount);
    AddRepeated(command, "--also-policy", "KEY=NAME",
                "The policy that judges a further key",
                [this](const std::string& text) {
                  const auto [key, policy] = SplitPair("--also-policy", text);
                  bool found = false;
                  for (FurtherKey& further : arguments_.also) {
                    if (further.key != key) continue;
                    further.policy = policy;
                    found = true;
                  }
                  if (!found)
                    throw CLI::ValidationError("no --also names " + key);
                });
    command
        .add_option("--request-id", arguments_.request_id,
                    "Makes it safe to run the same command again")
        ->type_name("ID");
    return command;
  }

  void AddBudgetCommands() {
    group_ = "Budget commands";
    const std::string wait = "Wait this long for the amount to fit";
    AddDuration(
        AddCharging("spend", Spend, "Charge tokens if they fit", "How many"),
        "--wait", arguments_.wait, wait);
    WithPolicy(
        WithKey(Add("remaining", Remaining, "Show what a key has left")));
    AddDuration(AddCharging("reserve", Reserve,
                            "Charge an estimate and print a handle to settle",
                            "The estimate"),
                "--wait", arguments_.wait, wait);
    CLI::App& settle =
        Add("settle", Settle, "Replace an estimate with the actual cost");
    settle.add_option("HANDLE", arguments_.handle, "What reserve printed")
        ->type_name("")
        ->required();
    AddAmounts(settle, "The actual cost; 0 cancels");
    AddCharging("record", Record, "Charge past usage, whether or not it fits",
                "How many");
  }

  CLI::App& WithSelection(CLI::App& command, int most,
                          const std::string& help) {
    command
        .add_option("PREFIX,--prefix", arguments_.prefix,
                    "Only keys that start so")
        ->type_name("TEXT");
    command.add_option("-n,--count", arguments_.count, help)
        ->type_name("N")
        ->check(CLI::Range(1, most).description(""));
    return command;
  }

  void AddAdminCommands() {
    group_ = "Admin commands";
    WithPolicy(
        WithKey(Add("inspect", Inspect, "Show a key's spend and limits")));
    WithSelection(Add("keys", Keys, "List the keys that hold spend"), INT32_MAX,
                  "Stop after this many");
    CLI::App& top = WithSelection(Add("top", Top, "Watch the heaviest keys"),
                                  1000, "How many; by default a screenful");
    AddDuration(top, "--interval", arguments_.interval, "Time between updates");
    top.add_flag("--once", arguments_.once, "Print once, as when piped");
    WithKey(Add("reset", Reset, "Forget a key's spend and reservations"));

    CLI::App& change = WithPolicy(WithKey(
        Add("override", Override, "Give one key another policy or amounts")));
    CLI::Option* amounts =
        change
            .add_option_function<std::vector<std::string>>(
                "AMOUNTS",
                [this](const std::vector<std::string>& texts) {
                  for (const std::string& text : texts) {
                    const auto [name, amount] = SplitPair("LIMIT=AMOUNT", text);
                    arguments_.amounts.emplace_back(
                        name, OrRefuse(name, ParseAmount(amount)));
                  }
                },
                "Other amounts for the policy's limits, as in tpm=5M")
            ->type_name("LIMIT=AMOUNT");
    change.add_flag("--clear", arguments_.clear, "Remove the override")
        ->excludes(amounts, "--policy");
    Add("policies", Policies, "Show the policies in force");
    Add("reload", Reload, "Make the server read its config file again");
    Add("cluster", Cluster, "Show a cluster's nodes, owners and standbys");
  }

  const Arguments& Complete() {
    if (use_tls_ ||
        !(tls_.ca_file + tls_.cert_file + tls_.key_file + tls_.server_name)
             .empty()) {
      arguments_.client.tls = tls_;
    }
    return arguments_;
  }

  void Finish(const Outcome& outcome) {
    exit_code_ = outcome.ok() ? *outcome : Fail(Describe(outcome.status()));
  }

  CLI::App app_{"Spends, inspects and administers TokenBudget's budgets.",
                "budgetctl"};
  std::string group_;
  Arguments arguments_;
  bool use_tls_ = false;
  ClientTls tls_;
  int exit_code_ = kExitOk;
};

}  // namespace
}  // namespace tokenbudget::ctl

int main(int argc, char** argv) {
  std::setlocale(LC_CTYPE, "");
  // An error is one line, and gRPC's log would only repeat its cause.
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
  try {
    return tokenbudget::ctl::CommandLine().Run(argc, argv);
  } catch (const std::exception& error) {
    return tokenbudget::ctl::Fail(tokenbudget::ctl::Escape(error.what()));
  }
}

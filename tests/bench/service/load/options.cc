#include "tests/bench/service/load/options.h"

#include <CLI/CLI.hpp>
#include <cstdlib>

namespace tokenbudget::bench {
namespace {

// Adds the flags that both programs take, and parses.
void Parse(CLI::App& app, Options& o, int argc, char** argv) {
  app.add_option(
         "--port", o.ports,
         "The servers' ports on 127.0.0.1, which connections take in turn")
      ->required();
  app.add_option("--server-pids", o.server_pids,
                 "The processes whose CPU time is the server's");
  app.add_option("--in-flight", o.in_flight, "Calls in flight in all")
      ->check(CLI::PositiveNumber);
  app.add_option("--warmup", o.warmup_seconds, "Seconds before measuring")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--seconds", o.seconds, "Seconds to measure")
      ->check(CLI::PositiveNumber);
  app.add_option("--key-prefix", o.key_prefix, "What each key starts with");
  app.add_option("--keys", o.keys, "How many keys, drawn by Zipf's law")
      ->check(CLI::PositiveNumber);
  app.add_flag("--keys-in-turn", o.keys_in_turn,
               "Use each key once before any is used again");
  app.add_option("--costs", o.costs_file, "A file of costs, one a line")
      ->required()
      ->check(CLI::ExistingFile);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error));
  }
}

}  // namespace

Options ParseClientOptions(int argc, char** argv) {
  Options o;
  CLI::App app("Loads budgetd through the client library; prints JSON.");
  app.option_defaults()->always_capture_default();
  Parse(app, o, argc, argv);
  return o;
}

Options ParseWireOptions(int argc, char** argv) {
  Options o;
  CLI::App app("Loads a rate limiter, checks each reply and prints JSON.");
  app.option_defaults()->always_capture_default();
  app.add_option("--api", o.api,
                 "spend, batch, stream, http, envoy, gubernator, throttlecrab "
                 "or valkey");
  app.add_option("--ca", o.ca_file, "Use TLS and trust this certificate")
      ->check(CLI::ExistingFile);
  app.add_option("--connections", o.connections, "Connections")
      ->check(CLI::PositiveNumber);
  app.add_option("--batch", o.batch, "Spends a message, for batch and stream")
      ->check(CLI::PositiveNumber);
  app.add_option("--rate", o.rate,
                 "Calls a second, however many are in flight (open loop)")
      ->check(CLI::NonNegativeNumber);
  app.add_flag(
      "--naps", o.naps,
      "In an open loop, sleep up to 1 ms at a time instead of spinning");
  app.add_flag(
      "--request-ids", o.request_ids,
      "For spend, batch and stream: give each spend of the cycle its own id");
  app.add_flag("--outage", o.outage,
               "Count a unary call that is UNAVAILABLE, instead of failing");
  app.add_option("--calls", o.calls, "Stop early after this many calls")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--limit", o.limit, "For an API whose calls carry the limit");
  app.add_option("--window", o.window_seconds, "That limit's window, seconds");
  app.add_option("--script-sha", o.script_sha, "For valkey: the loaded script");
  Parse(app, o, argc, argv);
  return o;
}

}  // namespace tokenbudget::bench

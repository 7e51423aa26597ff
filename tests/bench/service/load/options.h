#ifndef TESTS_BENCH_SERVICE_LOAD_OPTIONS_H_
#define TESTS_BENCH_SERVICE_LOAD_OPTIONS_H_

#include <cstdint>
#include <string>
#include <vector>

namespace tokenbudget::bench {

// What a load program is asked to do. `--help` describes each field.
struct Options {
  std::vector<uint16_t> ports;
  std::vector<int> server_pids;
  int in_flight = 128;
  double warmup_seconds = 1;
  double seconds = 2;

  std::string key_prefix = "key/";
  int keys = 100'000;
  bool keys_in_turn = false;
  std::string costs_file;

  // Only for the program that speaks the wire protocols itself.
  std::string api = "spend";
  std::string ca_file;
  int connections = 4;
  int batch = 1;
  double rate = 0;
  bool naps = false;
  bool request_ids = false;
  bool outage = false;
  int64_t calls = 0;
  int64_t limit = 0;
  int window_seconds = 1;
  std::string script_sha;
};

// Each exits on `--help` or a bad flag.
Options ParseClientOptions(int argc, char** argv);
Options ParseWireOptions(int argc, char** argv);

}  // namespace tokenbudget::bench

#endif  // TESTS_BENCH_SERVICE_LOAD_OPTIONS_H_

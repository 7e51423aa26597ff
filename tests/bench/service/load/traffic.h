#ifndef TESTS_BENCH_SERVICE_LOAD_TRAFFIC_H_
#define TESTS_BENCH_SERVICE_LOAD_TRAFFIC_H_

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/bench/service/load/options.h"

namespace tokenbudget::bench {

struct Spend {
  std::string key;
  int64_t cost = 0;
  size_t turn = 0;
};

// The spends of a workload. The same options give the same sequence, whatever
// the server. One thread at a time.
class Traffic {
 public:
  explicit Traffic(const Options& options);

  // How many spends a program draws before the run, to send round and round.
  size_t cycle() const;

  Spend Next();

 private:
  const Options& options_;
  std::vector<int64_t> costs_;
  std::mt19937_64 random_;
  std::discrete_distribution<size_t> zipf_;
  size_t drawn_ = 0;
};

}  // namespace tokenbudget::bench

#endif  // TESTS_BENCH_SERVICE_LOAD_TRAFFIC_H_

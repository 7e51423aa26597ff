#ifndef TESTS_BENCH_SERVICE_LOAD_TALLY_H_
#define TESTS_BENCH_SERVICE_LOAD_TALLY_H_

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "tests/bench/service/load/options.h"

namespace tokenbudget::bench {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Seconds = std::chrono::duration<double>;

// Measures one run, which starts when this is made. Throughput and CPU time
// cover the replies that arrive between the warm-up and the end. Latency covers
// the calls that were due in that span, however late their replies come, so a
// stall cannot hide. One thread at a time.
class Tally {
 public:
  explicit Tally(const Options& options);

  Time start() const { return start_; }
  Time end() const { return end_; }

  // A checked reply with `options.batch` decisions, read at `now`.
  void Add(Time due, Time now, int accepted);
  // A call that was refused. It is no decision, and ends no gap between them.
  void AddUnavailable() { ++unavailable_; }

  // Call it once, after the last reply.
  std::string FinishAsJson();

 private:
  struct Reading {
    Time time;
    Seconds server_cpu;
    Seconds own_cpu;
  };

  Reading Read(Time time) const;

  const Options& options_;
  const Time start_;
  const Time warm_;
  const Time end_;
  std::optional<Reading> first_;
  std::optional<Reading> last_;
  int64_t decisions_ = 0;
  int64_t accepted_ = 0;
  int64_t unavailable_ = 0;
  Time decided_ = warm_;  // When the latest decision came.
  Clock::duration longest_gap_{};
  // A vector would pause the load whenever it grew.
  std::deque<Clock::duration> latencies_;
};

}  // namespace tokenbudget::bench

#endif  // TESTS_BENCH_SERVICE_LOAD_TALLY_H_

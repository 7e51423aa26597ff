#include "tests/bench/service/load/tally.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

#include "absl/strings/str_format.h"
#include "tests/bench/service/load/fail.h"

namespace tokenbudget::bench {
namespace {

Time After(Time time, double seconds) {
  return time + std::chrono::round<Clock::duration>(Seconds(seconds));
}

// User and system time, of all threads.
Seconds CpuTime(pid_t pid) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 ||
      clock_gettime(clock, &time) != 0) {
    Fail("cannot read the CPU time of process ", pid);
  }
  return std::chrono::seconds(time.tv_sec) +
         std::chrono::nanoseconds(time.tv_nsec);
}

double Microseconds(Seconds duration) { return duration.count() * 1e6; }

}  // namespace

Tally::Tally(const Options& options)
    : options_(options),
      start_(Clock::now()),
      warm_(After(start_, options.warmup_seconds)),
      end_(After(warm_, options.seconds)) {
  if (warm_ == start_) first_ = Read(start_);
}

Tally::Reading Tally::Read(Time time) const {
  Reading reading{time, Seconds(0), CpuTime(getpid())};
  for (const int pid : options_.server_pids) reading.server_cpu += CpuTime(pid);
  return reading;
}

void Tally::Add(Time due, Time now, int accepted) {
  if (due >= warm_) latencies_.push_back(now - due);
  if (now < warm_) return;
  longest_gap_ = std::max(longest_gap_, now - std::exchange(decided_, now));
  if (last_) return;
  if (!first_) first_ = Read(warm_);
  if (now >= end_) {
    last_ = Read(end_);
    return;
  }
  decisions_ += options_.batch;
  accepted_ += accepted;
}

std::string Tally::FinishAsJson() {
  if (decisions_ == 0 || latencies_.empty()) {
    Fail("no call was both made and answered in the time measured");
  }
  if (!last_) last_ = Read(std::min(Clock::now(), end_));
  const Seconds gap = std::max(longest_gap_, last_->time - decided_);
  std::ranges::sort(latencies_);
  const auto percentile = [&](double share) {
    const double rank =
        std::ceil(share * static_cast<double>(latencies_.size()));
    return Microseconds(latencies_[static_cast<size_t>(rank) - 1]);
  };
  const auto decisions = static_cast<double>(decisions_);
  const Seconds elapsed = last_->time - first_->time;
  const Seconds own_cpu = last_->own_cpu - first_->own_cpu;
  return absl::StrFormat(
      R"({"decisions": %d, "per_second": %.1f, "accepted": %.5f, )"
      R"("cpu_us": %.3f, "load_cpu_us": %.3f, "load_busy": %.3f, )"
      R"("p50_us": %.1f, "p99_us": %.1f, "p999_us": %.1f, "max_us": %.1f, )"
      R"("gap_s": %.4f, "unavailable": %d})",
      decisions_, decisions / elapsed.count(),
      static_cast<double>(accepted_) / decisions,
      Microseconds(last_->server_cpu - first_->server_cpu) / decisions,
      Microseconds(own_cpu) / decisions, own_cpu / elapsed, percentile(0.5),
      percentile(0.99), percentile(0.999), percentile(1), gap.count(),
      unavailable_);
}

}  // namespace tokenbudget::bench

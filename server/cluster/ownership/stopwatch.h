#ifndef SERVER_CLUSTER_OWNERSHIP_STOPWATCH_H_
#define SERVER_CLUSTER_OWNERSHIP_STOPWATCH_H_

#include <cstdint>
#include <optional>

#include "server/clock/clock.h"
#include "server/journal/records/downtime.h"

namespace tokenbudget::cluster {

// Carries a partition's time from one owner to the next. A mark was made before
// this node read it, so at least as much time has passed since as this node's
// own clock has counted from then. Resuming by that can delay an expiry but
// never hasten it, and compares no two machines' clocks. One thread calls Note.
class Stopwatch final : public journal::HostClock {
 public:
  // `clock` must be thread-safe. `process` is unique to it, and not 0.
  Stopwatch(Clock& clock, uint64_t process)
      : clock_(clock), process_(process) {}

  uint64_t BootId() override { return process_; }
  Duration SinceBoot() override { return clock_.Now().time_since_epoch(); }
  Time Wall() override { return clock_.Now(); }

  // Call it with a replica's latest mark, soon after that was read.
  void Note(const std::optional<journal::ClockMark>& mark) {
    if (!mark || mark->boot_id == process_) {
      noted_ = mark;
    } else if (!noted_ || noted_->time != mark->time) {
      noted_ = {.time = mark->time,
                .boot_id = process_,
                .since_boot = SinceBoot(),
                .wall = Wall()};
    }
  }
  // For a recorder that goes on from the last mark noted.
  Time Resume() {
    return journal::ResumeAfter(noted_, /*credit_downtime=*/true, *this);
  }

 private:
  Clock& clock_;
  const uint64_t process_;
  std::optional<journal::ClockMark> noted_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_OWNERSHIP_STOPWATCH_H_

#ifndef SERVER_QUEUE_JOB_H_
#define SERVER_QUEUE_JOB_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "core/ledger/decision.h"
#include "core/ledger/ledger.h"
#include "server/metrics/metrics.h"
#include "server/partition/placement.h"
#include "server/queue/lookahead.h"
#include "tokenbudget/time.h"

namespace tokenbudget {

// What a cluster has found out about a call on its way to the queue.
struct Routing {
  PartitionId partition = kNoPartition;
  Duration waited{};  // For the partition to have an owner.
};

// A transport's side of one call. It must live until Reply.
class Caller {
 public:
  // Whether the call was cancelled or is past its deadline. The ledger thread
  // asks this just before it decides.
  virtual bool Gone() const = 0;
  // Called once, on any thread, perhaps before the call that submitted the job
  // returns. With an OK status the response is complete and durable. It must
  // not block.
  virtual void Reply(const absl::Status& status) = 0;
  virtual Routing routing() const { return {}; }

 protected:
  ~Caller() = default;
};

// What a job works with during its turn on the ledger thread.
struct Turn {
  // Whether the key belongs in this ledger.
  bool IsHere(std::string_view key) const {
    return placement == nullptr || placement->Of(key) == partition;
  }
  // Counts `decision` in the metrics.
  void Count(Method method, std::span<const Charge> charges) {
    metrics.CountDecision(method, charges, decision, tallies);
  }

  Ledger& ledger;
  Metrics& metrics;
  PartitionId partition = kNoPartition;
  // Null unless there are other partitions.
  const Placement* placement = nullptr;
  // The one clock reading of this turn.
  Time now = Time::min();
  // When the job entered the queue. It is for timeouts, and is no ledger time.
  std::chrono::steady_clock::time_point submitted = {};
  // Of the latest operation. A job increments it for each of its own.
  uint64_t sequence = 0;
  // Scratch space, kept between turns for its capacity.
  Decision decision = {};
  Metrics::Tallies tallies = {};
  Lookahead lookahead{ledger};
  // For a job that runs although its caller has gone or the queue was full: the
  // status for any of its operations that does not report a fact.
  absl::Status refusal = absl::OkStatus();
  // A long job sets this to get another turn, after what is now queued.
  bool again = false;
};

struct Job {
  enum class Kind : uint8_t {
    // Refused when the queue is full, and dropped when its caller has gone.
    kRequest,
    // As kRequest, but with the facts' headroom, so operators get through.
    kAdmin,
    // Runs even when its caller has gone, and has headroom in the queue.
    kFact,
    // The server's own work, which is refused only once it is stopping.
    kControl,
  };

  // How the queue treats it.
  struct Traits {
    Method method = Method::kAdmin;
    Kind kind = Kind::kRequest;
    // Its share of the queue's depth: one for each key and each whole KiB.
    uint32_t weight = 1;
  };

  void Answer(const absl::Status& status, Metrics& metrics) const {
    if (!status.ok()) metrics.CountError(traits.method, status.code());
    caller->Reply(status);
  }

  Caller* caller = nullptr;
  std::function<absl::Status(Turn&)> run;
  Traits traits = {};
  // If set, it may be called some time before `run`, to add what that will use.
  std::function<void(Lookahead&)> foresee = nullptr;
};

}  // namespace tokenbudget

#endif  // SERVER_QUEUE_JOB_H_

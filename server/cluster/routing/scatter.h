#ifndef SERVER_CLUSTER_ROUTING_SCATTER_H_
#define SERVER_CLUSTER_ROUTING_SCATTER_H_

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "server/cluster/routing/courier.h"
#include "server/queue/job.h"

namespace tokenbudget::cluster {

// Makes several calls at once on behalf of one caller.
template <typename Request, typename Response>
class Scatter {
 public:
  struct Leg final : Caller {
    bool Gone() const override { return scatter->caller_.Gone(); }
    void Reply(const absl::Status& outcome) override {
      status = outcome;
      scatter->Arrive();
    }

    Scatter* scatter = nullptr;
    Destination to;
    Request request;
    Response response;
    absl::Status status;
  };
  using Legs = std::deque<Leg>;

  // Calls `gather` once every leg has its answer, on any thread. That is what
  // must see to the caller's reply.
  static void Run(Courier& courier, Legs legs, Caller& caller,
                  std::function<void(Legs&)> gather) {
    Scatter& self =
        *std::make_unique<Scatter>(std::move(legs), caller, std::move(gather))
             .release();
    for (Leg& leg : self.legs_) {
      leg.scatter = &self;
      courier.Send(leg.to, leg.request, leg.response, leg);
    }
    self.Arrive();
  }

  static Legs ToAll(const Placement& placement, const Request& request) {
    Legs legs(placement.partitions());
    for (PartitionId p = 0; p < legs.size(); ++p) {
      legs[p].to.partition = p;
      legs[p].request = request;
    }
    return legs;
  }

  // The first error, if there is one.
  static absl::Status StatusOf(const Legs& legs) {
    absl::Status status;
    for (const Leg& leg : legs) status.Update(leg.status);
    return status;
  }

  // For Run.
  Scatter(Legs legs, Caller& caller, std::function<void(Legs&)> gather)
      : legs_(std::move(legs)), caller_(caller), gather_(std::move(gather)) {}

 private:
  void Arrive() {
    if (--awaited_ != 0) return;
    const std::unique_ptr<Scatter> self(this);
    gather_(legs_);
  }

  Legs legs_;
  Caller& caller_;
  const std::function<void(Legs&)> gather_;
  std::atomic<size_t> awaited_ = legs_.size() + 1;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_ROUTING_SCATTER_H_

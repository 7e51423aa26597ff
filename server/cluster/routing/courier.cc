#include "server/cluster/routing/courier.h"

#include <pthread.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/service/operations.h"

namespace tokenbudget::cluster {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr Duration kRetry = std::chrono::milliseconds(10);

}  // namespace

// It deletes itself with its answer.
class Courier::Trip final : public Parcel {
 public:
  Trip(Courier& courier, Destination to, const Message& request,
       Message& response, Caller& caller)
      : Parcel(request, response),
        to(std::move(to)),
        traits(procedure.traits(courier.local_, request)),
        depth(courier.depths_[std::min<size_t>(this->to.partition,
                                               courier.routes_.size())]),
        courier_(courier),
        caller_(caller) {}

  bool Gone() const override { return caller_.Gone(); }
  Routing routing() const override { return {to.partition, waited}; }
  void Reply(const absl::Status& status) override {
    if (!absl::IsAborted(status)) return Finish(status, /*count=*/false);
    response.Clear();
    courier_.Bounce(*this, began, status);
  }
  // If it is still the owner, its lease has seconds to run, and on a stream the
  // wait would hold up calls to other partitions.
  void Unsent(const absl::Status& cause) override {
    courier_.Bounce(*this, courier_.HasMoved(*this) ? began : Instant(), cause);
  }
  void Lost(const absl::Status& cause) override {
    Finish(cause, /*count=*/true);
  }

  const Destination to;
  const Job::Traits traits;
  std::atomic<size_t>& depth;
  const Instant began = SteadyClock::now();
  Duration waited{};
  const Link* via = nullptr;  // Only to compare.

 private:
  void Finish(absl::Status status, bool count) {
    const std::unique_ptr<Trip> self(this);
    if (traits.method == Method::kBatch && absl::IsUnavailable(status)) {
      // As with a full queue, each operation fails, so that a stream survives.
      response.Clear();
      FailEach(static_cast<const v1::BatchRequest&>(request),
               std::exchange(status, {}), courier_.metrics_,
               static_cast<v1::BatchResponse&>(response));
    } else if (count) {
      courier_.metrics_.CountError(traits.method, status.code());
    }
    caller_.Reply(status);
    depth -= traits.weight;
  }

  Courier& courier_;
  Caller& caller_;
};

Courier::Courier(const LocalServices& local, const Membership& membership,
                 const ClusterOptions& options, DispatcherOptions queue,
                 Metrics& metrics)
    : local_(local),
      membership_(membership),
      peer_tls_(options.peer_tls),
      queue_(queue),
      metrics_(metrics),
      patience_(options.patience),
      depths_(options.partitions + 1),
      routes_(options.partitions),
      retrier_([this](const std::stop_token& stop) { Retry(stop); }) {}

Courier::~Courier() { Stop(); }

void Courier::Send(Destination to, const Message& request, Message& response,
                   Caller& caller) {
  Trip& trip =
      *std::make_unique<Trip>(*this, std::move(to), request, response, caller)
           .release();
  const size_t ahead = trip.depth.fetch_add(trip.traits.weight);
  if (stopping_) {
    trip.Lost(absl::UnavailableError("the server is stopping"));
  } else if (!queue_.Admits(ahead, trip.traits.kind)) {
    trip.Lost(absl::UnavailableError("the server's queue is full"));
  } else {
    Deliver(trip);
  }
}

void Courier::Deliver(Trip& trip) {
  std::unique_lock lock(mutex_);
  Route route = {.here = trip.to.node == membership_.id(),
                 .lost_at = trip.began};
  if (trip.to.partition != kNoPartition) {
    Route& known = routes_[trip.to.partition];
    if (!known.usable() && !membership_.connected()) TryNextNode(known);
    route = known;
  } else if (const auto link = links_.find(trip.to.node);
             link != links_.end()) {
    route.link = link->second.get();
  }
  trip.via = route.link;
  if (!route.here && route.link != nullptr) {
    forwarded_.fetch_add(1, std::memory_order_relaxed);
    return route.link->Send(trip);
  }
  lock.unlock();
  if (route.here) {
    return trip.procedure.serve(local_, trip.request, trip.response, trip);
  }
  // In a long outage, waiting would only tie the caller up.
  Hold(trip, std::min(trip.began, route.lost_at),
       absl::UnavailableError("there is none, or etcd has no quorum"));
}

bool Courier::HasMoved(const Trip& trip) const {
  if (trip.to.partition == kNoPartition) return false;
  const std::scoped_lock lock(mutex_);
  const Route& route = routes_[trip.to.partition];
  return route.here || route.link != trip.via;
}

void Courier::Bounce(Trip& trip, Instant since, const absl::Status& cause) {
  if (trip.to.partition != kNoPartition && !membership_.connected()) {
    const std::scoped_lock lock(mutex_);
    Route& route = routes_[trip.to.partition];
    if (route.link == trip.via) TryNextNode(route);
    since = std::min(since, route.lost_at);
  }
  Hold(trip, since, cause);
}

void Courier::TryNextNode(Route& route) {
  if (links_.empty()) return;
  auto next = std::ranges::find_if(links_, [&](const auto& link) {
    return link.second.get() == route.link;
  });
  if (next != links_.end()) ++next;
  if (next == links_.end()) next = links_.begin();
  route.link = next->second.get();
}

void Courier::Hold(Trip& trip, Instant since, const absl::Status& cause) {
  if (SteadyClock::now() - since >= patience_) {
    return trip.Lost(absl::UnavailableError(
        trip.to.partition == kNoPartition
            ? "it cannot be reached"
            : absl::StrCat("no owner of partition ", trip.to.partition,
                           " took the call: ", cause.message())));
  }
  const std::scoped_lock lock(mutex_);
  held_.push_back(&trip);
  if (held_.size() == 1) wake_.notify_one();
}

void Courier::Retry(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "courier");
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return !held_.empty(); })) {
    wake_.wait_for(lock, stop, kRetry,
                   [&] { return std::exchange(rerouted_, false); });
    std::vector<Trip*> trips = std::exchange(held_, {});
    lock.unlock();
    std::ranges::stable_sort(trips, {}, &Trip::began);
    const Instant now = SteadyClock::now();
    for (Trip* trip : trips) {
      trip->waited = now - trip->began;
      Deliver(*trip);
    }
    lock.lock();
  }
}

void Courier::Change(Route& route, bool here, Link* link) {
  if (route.here == here && route.link == link) return;
  route = {.here = here, .link = link};
  rerouted_ = true;
  wake_.notify_one();
}

void Courier::SetRoster(const Roster& roster) {
  // A link ends after the lock is released, as it gives its calls back.
  std::map<std::string, std::unique_ptr<Link>> links;
  for (const auto& [id, member] : roster.nodes) {
    if (id == membership_.id()) continue;
    links[id] = links_.contains(id) ? nullptr : Link::To(member, peer_tls_);
  }
  const std::scoped_lock lock(mutex_);
  for (auto& [id, link] : links) {
    if (link == nullptr) link = std::move(links_[id]);
  }
  links.swap(links_);
  for (PartitionId p = 0; p < routes_.size(); ++p) {
    const auto owner = links_.find(roster.owners[p]);
    Change(routes_[p], routes_[p].here,
           owner == links_.end() ? nullptr : owner->second.get());
  }
}

void Courier::SetServing(PartitionId partition, bool serving) {
  const std::scoped_lock lock(mutex_);
  Change(routes_[partition], serving, routes_[partition].link);
}

void Courier::Stop() {
  stopping_ = true;
  while (depth() != 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

bool Courier::HasAllRoutes() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(routes_, &Route::usable);
}

size_t Courier::depth() const {
  return std::accumulate(depths_.begin(), depths_.end(), size_t{0});
}

size_t Courier::CountUnreachable() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(
      links_, [](const auto& link) { return !link.second->status().ok(); });
}

absl::Status Courier::StatusOf(const std::string& node) const {
  const std::scoped_lock lock(mutex_);
  const auto link = links_.find(node);
  return link == links_.end() ? absl::OkStatus() : link->second->status();
}

}  // namespace tokenbudget::cluster

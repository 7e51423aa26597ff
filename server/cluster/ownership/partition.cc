#include "server/cluster/ownership/partition.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/cluster/pause.h"
#include "server/cluster/store/compactor.h"
#include "server/log/log.h"

namespace tokenbudget::cluster {
namespace {

constexpr Duration kTick = std::chrono::milliseconds(100);
constexpr Duration kLongestPause = std::chrono::seconds(30);

}  // namespace

Partition::Partition(const Context& context, PartitionId id)
    : context_(context),
      id_(id),
      stopwatch_(context.clock, context.process),
      complaint_(absl::StrCat("partition ", id)) {}

void Partition::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "partition");
    const std::stop_callback wake(stop, [this] { Interrupt(); });
    // Reading a damaged log again and again would only load etcd.
    Duration pause = kTick;
    do {
      pause = Live(stop) ? kTick : std::min(2 * pause, kLongestPause);
    } while (Pause(pause, stop) && !Listen().first.leaving);
  });
}

void Partition::Obey(const Order& order) {
  std::unique_lock lock(mutex_);
  const Order old = std::exchange(order_, order);
  lock.unlock();
  if (old.planned != order.planned || old.named != order.named ||
      old.vacant != order.vacant) {
    Interrupt();
  }
}

std::pair<Partition::Order, std::stop_token> Partition::Listen() {
  const std::scoped_lock lock(mutex_);
  if (interrupt_.stop_requested()) interrupt_ = {};
  return {order_, interrupt_.get_token()};
}

void Partition::Interrupt() {
  const std::scoped_lock lock(mutex_);
  interrupt_.request_stop();
}

bool Partition::Live(const std::stop_token& stop) {
  Ledger ledger(context_.ledger);
  Replica replica(context_.store, id_, ledger.state());
  if (const std::optional<int64_t> ownership = StandBy(replica, stop)) {
    const absl::Status end =
        Serve({context_.store, id_, *ownership}, replica, ledger, stop);
    if (!end.ok()) {
      LogWarning(absl::StrCat("lost partition ", id_, ": ", end.message()));
    }
  }
  SetWarm(false);
  // A standby need not wait for this node's lease, or for it to read the state.
  while (Listen().first.named && !complaint_.Check(Release()) &&
         Pause(kTick, stop)) {
  }
  return replica.head_revision() != 0 || !replica.spoiled();
}

std::optional<int64_t> Partition::StandBy(Replica& replica,
                                          const std::stop_token& stop) {
  while (!replica.spoiled()) {
    const auto [order, interrupt] = Listen();
    if (stop.stop_requested()) break;
    // After an attempt whose outcome was unknown, the ownership is taken
    // afresh, so that nothing sent under the old one can apply.
    absl::Status status = order.named ? Release() : absl::OkStatus();
    if (status.ok()) status = CatchUp(replica, stop);
    if (status.ok() && order.planned && (order.vacant || order.named)) {
      const absl::StatusOr<int64_t> ownership = Acquire();
      status = ownership.ok() ? CatchUp(replica, stop) : ownership.status();
      if (status.ok()) return *ownership;
    } else if (status.ok()) {
      status = replica.Follow(interrupt, [&] {
        stopwatch_.Note(replica.replay().mark());
        stats_.position = replica.cursor().position();
      });
    }
    // Another node was quicker, or the watch has to be made again.
    if (!absl::IsAborted(status) && !absl::IsDeadlineExceeded(status) &&
        !absl::IsOutOfRange(status)) {
      complaint_.Check(status);
    }
    Pause(kTick, interrupt);
  }
  return std::nullopt;
}

absl::Status Partition::CatchUp(Replica& replica, const std::stop_token& stop) {
  absl::Status status = replica.CatchUp(stop);
  SetWarm(status.ok());
  if (!status.ok()) return status;
  stopwatch_.Note(replica.replay().mark());
  stats_.position = replica.cursor().position();
  return status;
}

absl::StatusOr<int64_t> Partition::Acquire() {
  const int64_t lease = context_.membership.lease();
  if (lease == 0) return absl::UnavailableError("this node has no lease");
  const std::string key = context_.store.keys.Owner(id_);
  const auto won =
      Txn()
          .IfRevision(context_.store.keys.Layout(), context_.layout_revision)
          .IfRevision(key, 0)
          .Put(key, context_.membership.id(), lease)
          .Commit(context_.store.client);
  if (!won.ok()) return won.status();
  return won->header().revision();
}

absl::Status Partition::Release() {
  const std::string key = context_.store.keys.Owner(id_);
  const absl::Status status = Txn()
                                  .IfValue(key, context_.membership.id())
                                  .Delete(key)
                                  .Commit(context_.store.client)
                                  .status();
  return absl::IsAborted(status) ? absl::OkStatus() : status;
}

absl::Status Partition::Serve(const Fence& fence, Replica& replica,
                              Ledger& ledger, const std::stop_token& stop) {
  if (auto status = replica.replay().Finish(); !status.ok()) return status;
  EtcdJournal journal(fence, replica, ledger.state(), stopwatch_,
                      stopwatch_.Resume());
  if (auto status = journal.Commit(); !status.ok()) return status;

  std::atomic<bool> failed = false;
  const bool alone = context_.placement.partitions() == 1;
  context_.dispatcher.Open(
      {.turn =
           {.ledger = ledger,
            .metrics = context_.metrics,
            .partition = id_,
            .placement = alone ? nullptr : &context_.placement,
            // Above any earlier owner's, as a decision takes more than 1 ns.
            .sequence = static_cast<uint64_t>(
                journal.progress().time.time_since_epoch().count())},
       .clock = journal.clock(),
       .journal = &journal,
       .on_failure = [&](const absl::Status& /*cause*/) {
         failed = true;
         Interrupt();
       }});
  SetServing(true);

  Compactor compactor(fence, journal, replica.snapshot().value,
                      context_.log_limit, context_.compactions);
  while (true) {
    const auto [order, interrupt] = Listen();
    if (failed || stop.stop_requested()) break;
    if (order.revision >= fence.ownership && !order.planned) break;
    if (const auto outcome = compactor.Poll(BootClock::SinceBoot())) {
      ++(complaint_.Check(*outcome) ? stats_.compactions
                                    : stats_.failed_compactions);
    }
    stats_.position = journal.position();
    stats_.state_bytes = journal.progress().live.bytes;
    stats_.bytes = compactor.sizes().snapshot + compactor.sizes().log;
    Pause(kTick, interrupt);
  }

  SetServing(false);
  context_.dispatcher.Close(id_);
  absl::Status status = journal.Close();
  // Before the wait for a compaction to give up.
  SetWarm(false);
  complaint_.Check(Release());
  if (status.ok()) LogInfo(absl::StrCat("gave up partition ", id_));
  return status;
}

void Partition::SetWarm(bool warm) {
  if (stats_.warm.exchange(warm) == warm) return;
  context_.membership.Update([&](node::Member& self) {
    self.set_warm(self.warm() ^ uint64_t{1} << id_);
  });
}

void Partition::SetServing(bool serving) {
  context_.on_serving(id_, serving);
  stats_.owned = serving;
  stats_.state_bytes = stats_.bytes = 0;
  if (!serving) return;
  ++stats_.takeovers;
  LogInfo(absl::StrCat("owns partition ", id_));
}

}  // namespace tokenbudget::cluster

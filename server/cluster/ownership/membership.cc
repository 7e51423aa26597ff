#include "server/cluster/ownership/membership.h"

#include <pthread.h>

#include <chrono>
#include <utility>

#include "server/clock/clock.h"
#include "server/cluster/complaint.h"
#include "server/cluster/pause.h"
#include "server/cluster/store/txn.h"

namespace tokenbudget::cluster {
namespace {

constexpr Duration kRetry = std::chrono::milliseconds(100);
// A watch cannot tell a quiet roster from a stuck member of etcd.
constexpr Duration kReadAgain = std::chrono::seconds(3);
constexpr int kRenewalsPerTtl = 6;

}  // namespace

Membership::Membership(const Store& store, std::string id, node::Member self,
                       uint32_t partitions, Duration ttl)
    : store_(store),
      id_(std::move(id)),
      partitions_(partitions),
      ttl_(ttl),
      self_(std::move(self)),
      roster_(std::make_shared<Roster>(Roster{
          .nodes = {}, .owners = std::vector<std::string>(partitions)})) {}

void Membership::Start(std::function<void(const Roster&)> on_change) {
  on_change_ = std::move(on_change);
  lease_thread_ =
      std::jthread([this](const std::stop_token& stop) { KeepLease(stop); });
  watch_thread_ = std::jthread([this](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "roster");
    Complaint complaint("cannot read the cluster's roster");
    while (!stop.stop_requested()) {
      if (!complaint.Check(WatchRoster(stop))) Pause(kRetry, stop);
    }
  });
}

void Membership::Stop() {
  watch_thread_.request_stop();
  lease_thread_ = {};
  watch_thread_ = {};
  if (const int64_t lease = lease_.exchange(0); lease != 0) {
    Complaint("the lease is left to run out")
        .Check(store_.client.Revoke(lease));
  }
}

void Membership::Update(absl::FunctionRef<void(node::Member&)> change) {
  const std::scoped_lock lock(mutex_);
  change(self_);
  dirty_ = true;
  updated_.notify_one();
}

bool Membership::connected() const {
  return lease_ != 0 && renewed_at_.load() > BootClock::SinceBoot() - ttl_;
}

std::shared_ptr<const Roster> Membership::roster() const {
  const std::scoped_lock lock(mutex_);
  return roster_;
}

void Membership::KeepLease(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "lease");
  Complaint complaint("cannot keep this node in the cluster");
  const Duration interval = ttl_ / kRenewalsPerTtl;
  while (!stop.stop_requested()) {
    absl::Status status;
    if (lease_ == 0 ||
        renewed_at_.load() <= BootClock::SinceBoot() - interval) {
      status = Renew();
    }
    if (status.ok()) status = Publish();
    if (!complaint.Check(status)) {
      Pause(kRetry, stop);
      continue;
    }
    std::unique_lock lock(mutex_);
    updated_.wait_for(lock, stop, interval, [&] { return dirty_; });
  }
}

absl::Status Membership::Renew() {
  const Duration asked_at = BootClock::SinceBoot();
  if (lease_ == 0) {
    const absl::StatusOr<int64_t> lease = store_.client.GrantLease(ttl_);
    if (!lease.ok()) return lease.status();
    lease_ = *lease;
  } else if (absl::Status status = store_.client.KeepAlive(lease_, ttl_ / 3);
             !status.ok()) {
    if (absl::IsNotFound(status)) lease_ = 0;
    return status;
  }
  renewed_at_ = asked_at;
  return absl::OkStatus();
}

// Going by what the roster shows also mends an entry that went with an old
// lease, or that a delayed write has set back.
absl::Status Membership::Publish() {
  std::unique_lock lock(mutex_);
  dirty_ = false;
  const std::string entry = self_.SerializeAsString();
  const auto shown = roster_->nodes.find(id_);
  const bool is_shown = shown != roster_->nodes.end() &&
                        shown->second.SerializeAsString() == entry;
  lock.unlock();
  if (std::exchange(published_, entry) == entry && is_shown) {
    return absl::OkStatus();
  }
  return Txn()
      .Put(store_.keys.Nodes() + id_, entry, lease_)
      .Commit(store_.client)
      .status();
}

absl::Status Membership::WatchRoster(const std::stop_token& stop) {
  etcd::pb::RangeRequest range;
  range.set_key(store_.keys.Roster());
  range.set_range_end(Keyspace::End(range.key()));
  const auto all = store_.client.Range(range);
  if (!all.ok()) return all.status();
  Roster roster = {.revision = all->header().revision(),
                   .nodes = {},
                   .owners = std::vector<std::string>(partitions_)};
  for (const auto& entry : all->kvs()) Apply(entry, /*deleted=*/false, roster);
  Announce(roster);

  etcd::pb::WatchCreateRequest watch;
  watch.set_key(range.key());
  watch.set_range_end(range.range_end());
  watch.set_start_revision(roster.revision + 1);
  const absl::Status end = store_.client.Watch(
      watch, kReadAgain, stop, [&](etcd::pb::WatchResponse& response) {
        for (const etcd::pb::Event& event : response.events()) {
          Apply(event.kv(), event.type() == etcd::pb::Event::DELETE, roster);
          roster.revision = event.kv().mod_revision();
        }
        Announce(roster);
        return absl::OkStatus();
      });
  return absl::IsDeadlineExceeded(end) || absl::IsOutOfRange(end)
             ? absl::OkStatus()
             : end;
}

void Membership::Apply(const etcd::pb::KeyValue& entry, bool deleted,
                       Roster& roster) const {
  const std::string nodes = store_.keys.Nodes();
  if (entry.key().starts_with(nodes)) {
    const std::string id = entry.key().substr(nodes.size());
    if (deleted || !roster.nodes[id].ParseFromString(entry.value())) {
      roster.nodes.erase(id);
    }
    return;
  }
  for (PartitionId p = 0; p < partitions_; ++p) {
    if (entry.key() != store_.keys.Owner(p)) continue;
    roster.owners[p] = deleted ? "" : entry.value();
  }
}

void Membership::Announce(const Roster& roster) {
  on_change_(roster);
  auto copy = std::make_shared<const Roster>(roster);
  const std::scoped_lock lock(mutex_);
  roster_ = std::move(copy);
}

}  // namespace tokenbudget::cluster

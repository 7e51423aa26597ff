#include "server/cluster/overseer.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <string>

#include "server/cluster/pause.h"

namespace tokenbudget::cluster {

Overseer::Overseer(const Partition::Context& context,
                   const std::deque<Partition>& partitions,
                   const Courier& courier,
                   std::function<void(const absl::Status&)> on_gone)
    : context_(context),
      partitions_(partitions),
      courier_(courier),
      on_gone_(std::move(on_gone)),
      heads_(context.placement.partitions()),
      lags_(heads_.size()) {
  AddReadings();
}

void Overseer::AddReadings() {
  Metrics& metrics = context_.metrics;
  const Membership& membership = context_.membership;
  const auto sum = [this](std::atomic<uint64_t> Partition::Stats::* field) {
    return [this, field] {
      uint64_t total = 0;
      for (const Partition& p : partitions_) total += p.stats().*field;
      return total;
    };
  };
  metrics.AddReading("budgetd_cluster_connected",
                     "1 while this node keeps its lease in etcd.",
                     [&] { return membership.connected(); });
  metrics.AddReading("budgetd_cluster_nodes", "Nodes in the cluster.",
                     [&] { return membership.roster()->nodes.size(); });
  metrics.AddReading(
      "budgetd_cluster_unowned_partitions", "Partitions with no owner.",
      [&] { return std::ranges::count(membership.roster()->owners, ""); });
  metrics.AddReading("budgetd_cluster_configs",
                     "Different configs that the nodes have in force.",
                     [&] { return membership.roster()->CountConfigs(); });
  metrics.AddReading("budgetd_cluster_unreachable_nodes",
                     "Nodes that this node has no connection to.",
                     [this] { return courier_.CountUnreachable(); });
  metrics.AddReading(
      "budgetd_cluster_queue_depth",
      "Keys and KiB of the calls to this node that no owner has answered yet.",
      [this] { return courier_.depth(); });
  metrics.AddReading("budgetd_forwarded_total", "Calls sent to other nodes.",
                     [this] { return courier_.forwarded(); });
  metrics.AddReading("budgetd_takeovers_total",
                     "Times that this node became a partition's owner.",
                     sum(&Partition::Stats::takeovers));
  metrics.AddReading("budgetd_partition_owned", "1 if this node owns it.",
                     "partition", heads_.size(), [this](size_t p) {
                       return partitions_[p].stats().owned.load();
                     });
  metrics.AddReading("budgetd_partition_lag_entries",
                     "Entries of its log that this node has yet to apply.",
                     "partition", heads_.size(),
                     [this](size_t p) { return lags_[p].load(); });
  metrics.AddReading(
      "budgetd_partition_state_bytes",
      "Memory of its state, if this node owns it.", "partition", heads_.size(),
      [this](size_t p) { return partitions_[p].stats().state_bytes.load(); });
  metrics.AddReading("budgetd_partition_state_limit_bytes",
                     "Each partition's share of memory.",
                     [this] { return context_.ledger.max_bytes; });
  metrics.AddJournalReadings(sum(&Partition::Stats::bytes),
                             sum(&Partition::Stats::compactions),
                             sum(&Partition::Stats::failed_compactions));
}

void Overseer::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "overseer");
    do {
      context_.store.client.PreferLeader();
      Measure();
    } while (Pause(std::chrono::seconds(1), stop));
  });
}

void Overseer::Measure() {
  Txn txn;
  for (PartitionId p = 0; p < heads_.size(); ++p) {
    txn.Get(context_.store.keys.Head(p));
  }
  const std::string layout = context_.store.keys.Layout();
  const auto found = txn.IfRevision(layout, context_.layout_revision)
                         .Commit(context_.store.client);
  if (absl::IsAborted(found.status())) {
    on_gone_(absl::DataLossError(layout +
                                 " is gone from etcd or was replaced, and with "
                                 "it the budgets that this node knew"));
  }
  for (PartitionId p = 0; p < heads_.size(); ++p) {
    Stored<node::Head> head;
    if (found.ok() && head.Read(*found, static_cast<int>(p)).ok()) {
      heads_[p] = head.value.cursor().position();
    }
    const Partition::Stats& stats = partitions_[p].stats();
    const uint64_t end = heads_[p];
    lags_[p] = stats.owned ? 0 : end - std::min(end, stats.position.load());
  }
  context_.membership.Update([&](node::Member& self) {
    self.clear_lag();
    for (const uint64_t lag : lags_) self.add_lag(lag);
  });
}

void Overseer::Describe(v1::GetClusterResponse& out) const {
  const std::shared_ptr<const Roster> roster = context_.membership.roster();
  std::vector<std::pair<std::string, node::Member>> nodes(roster->nodes.begin(),
                                                          roster->nodes.end());
  std::ranges::sort(nodes, {},
                    [](const auto& n) { return n.second.address(); });
  out.set_connected(context_.membership.connected());
  out.set_policies_differ(roster->CountConfigs() > 1);
  for (const auto& [id, member] : nodes) {
    v1::ClusterNode& node = *out.add_nodes();
    node.set_address(member.address());
    node.set_config(member.config());
    node.set_leaving(member.leaving());
    node.set_error(std::string(courier_.StatusOf(id).message()));
  }
  for (PartitionId p = 0; p < heads_.size(); ++p) {
    v1::ClusterPartition& partition = *out.add_partitions();
    partition.set_index(p);
    partition.set_position(
        std::max(heads_[p].load(), partitions_[p].stats().position.load()));
    for (const auto& [id, member] : nodes) {
      if (id == roster->owners[p]) {
        partition.set_owner(member.address());
      } else if (IsWarm(member, p)) {
        v1::ClusterPartition::Standby& standby = *partition.add_standbys();
        standby.set_address(member.address());
        const auto index = static_cast<int>(p);
        standby.set_lag(index < member.lag_size() ? member.lag(index) : 0);
      }
    }
  }
}

}  // namespace tokenbudget::cluster

#include "server/cluster/ownership/roster.h"

#include <set>

namespace tokenbudget::cluster {

std::vector<std::string> Roster::Plan() const {
  std::vector<std::string> plan = owners;
  std::map<std::string, int> load;
  for (const std::string& owner : owners) ++load[owner];
  // Moves the partition to the least loaded node that could have it, if that
  // has fewer than `below`.
  const auto offer = [&](PartitionId p, int below) {
    const std::string* least = nullptr;
    for (const auto& [id, member] : nodes) {
      if (member.leaving() || !IsWarm(member, p) || load[id] >= below) continue;
      least = &id;
      below = load[id];
    }
    if (least == nullptr) return;
    --load[plan[p]];
    ++load[plan[p] = *least];
  };
  for (PartitionId p = 0; p < plan.size(); ++p) {
    const auto owner = nodes.find(owners[p]);
    if (owner == nodes.end() || owner->second.leaving()) {
      offer(p, kMaxPartitions + 1);
    }
  }
  // Each move pauses a partition, so evening out waits until the others are
  // done.
  if (plan != owners) return plan;
  for (PartitionId p = 0; p < plan.size(); ++p) offer(p, load[plan[p]] - 1);
  return plan;
}

size_t Roster::CountConfigs() const {
  std::set<std::string> configs;
  for (const auto& [id, member] : nodes) configs.insert(member.config());
  return configs.size();
}

}  // namespace tokenbudget::cluster

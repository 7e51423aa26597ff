#include "server/cluster/ownership/roster.h"

#include <set>

namespace tokenbudget::cluster {

std::vector<std::string> Roster::Plan() const {
  std::vector<std::string> plan = owners;
  std::map<std::string, int> load;
  for (const std::string& owner : owners) ++load[owner];
  const auto stays = [&](const std::string& id) {
    const auto found = nodes.find(id);
    return found != nodes.end() && !found->second.leaving();
  };
  const auto offer = [&](PartitionId p) {
    const std::string* least = nullptr;
    for (const auto& [id, member] : nodes) {
      if (member.leaving() || !IsWarm(member, p)) continue;
      if (least == nullptr || load[id] < load[*least]) least = &id;
    }
    if (least == nullptr) return;
    if (stays(plan[p]) && load[plan[p]] < load[*least] + 2) return;
    --load[plan[p]];
    ++load[plan[p] = *least];
  };
  // Those that must move come first, as that may even things out.
  for (const bool must_move : {true, false}) {
    for (PartitionId p = 0; p < plan.size(); ++p) {
      if (stays(owners[p]) != must_move) offer(p);
    }
  }
  return plan;
}

size_t Roster::CountConfigs() const {
  std::set<std::string> configs;
  for (const auto& [id, member] : nodes) configs.insert(member.config());
  return configs.size();
}

}  // namespace tokenbudget::cluster

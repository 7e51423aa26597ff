#include "server/cluster/store/janitor.h"

#include <chrono>
#include <cstdint>
#include <utility>

#include "server/cluster/complaint.h"
#include "server/cluster/pause.h"
#include "server/cluster/store/txn.h"

namespace tokenbudget::cluster {
namespace {

constexpr Duration kInterval = std::chrono::seconds(5);
// Fewer are not worth a pass over etcd's index and lines in its log.
constexpr int64_t kLeastRevisions = 32;

}  // namespace

void TrimHistory(const Store& store, const std::function<bool()>& on_duty,
                 const std::stop_token& stop) {
  Complaint complaint(
      "cannot compact etcd's history; give --etcd-user the right to, or run "
      "etcd with --auto-compaction-retention and budgetd with "
      "--etcd-compact=false");
  int64_t seen = 0;
  int64_t trimmed = 0;
  while (Pause(kInterval, stop)) {
    const auto now = Txn().Get(store.keys.Layout()).Commit(store.client);
    if (!now.ok()) continue;
    const int64_t before = std::exchange(seen, now->header().revision());
    if (before - trimmed >= kLeastRevisions && on_duty() &&
        complaint.Check(store.client.Compact(before))) {
      trimmed = before;
    }
  }
}

}  // namespace tokenbudget::cluster

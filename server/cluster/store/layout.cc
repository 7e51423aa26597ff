#include "server/cluster/store/layout.h"

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "server/config/excerpt.h"
#include "server/envoy/key_scheme.h"
#include "server/journal/records/record.h"

namespace tokenbudget::cluster {
namespace {

// Raise it for any change to the keys, the messages or the records that an
// older node would not understand, and go on reading the earlier ones.
constexpr uint32_t kFormat = 1;
static_assert(journal::kFormatVersion == 1);

}  // namespace

node::Layout NewLayout(uint32_t partitions, const EnvoyConfig& envoy) {
  std::set<std::string> pinned;
  for (const auto& [name, domain] : envoy.domains) {
    if (partitions == 1 || !domain.partition_by.empty()) continue;
    for (const std::string& prefix :
         KeyScheme(name, domain, /*partitioned=*/true).Prefixes()) {
      pinned.insert(prefix);
    }
  }
  node::Layout layout;
  layout.set_format(kFormat);
  layout.set_partitions(partitions);
  layout.mutable_pinned()->Add(pinned.begin(), pinned.end());
  return layout;
}

Placement PlacementOf(const node::Layout& layout) {
  return Placement(layout.partitions(),
                   {layout.pinned().begin(), layout.pinned().end()},
                   layout.first_serial());
}

absl::StatusOr<Stored<node::Layout>> AgreeOnLayout(const Store& store,
                                                   const node::Layout& fresh) {
  const std::string key = store.keys.Layout();
  Stored<node::Layout> stored;
  while (true) {
    // A full etcd refuses any transaction with a Put, so it reads first.
    const auto found = Txn().Get(key).Commit(store.client);
    if (!found.ok()) return found.status();
    if (auto status = stored.Read(*found, 0); !status.ok()) return status;
    if (stored.revision != 0) break;
    absl::Status status = Txn()
                              .IfRevision(key, 0)
                              .Put(key, fresh.SerializeAsString())
                              .Commit(store.client)
                              .status();
    if (!status.ok() && !absl::IsAborted(status)) return status;
  }
  if (stored.value.format() != kFormat) {
    return absl::FailedPreconditionError(
        absl::StrCat(key, " in etcd has format ", stored.value.format(),
                     ", and this budgetd reads format ", kFormat));
  }
  if (stored.value.partitions() != fresh.partitions()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the cluster was created with --partitions ", stored.value.partitions(),
        ", which cannot change, and this node has ", fresh.partitions()));
  }
  return stored;
}

absl::Status CheckDomains(const Placement& placement,
                          const EnvoyConfig& envoy) {
  for (const auto& [name, domain] : envoy.domains) {
    if (placement.partitions() == 1 || !domain.partition_by.empty()) continue;
    for (const std::string& prefix :
         KeyScheme(name, domain, /*partitioned=*/true).Prefixes()) {
      if (placement.HasPinnedPrefix(prefix)) continue;
      return absl::FailedPreconditionError(absl::StrCat(
          "Envoy domain ", Excerpt(name),
          " has kinds of keys that the cluster was not created with, so they "
          "would be on different partitions: give it a partition_by"));
    }
  }
  return absl::OkStatus();
}

}  // namespace tokenbudget::cluster

#ifndef SERVER_CLUSTER_STORE_KEYSPACE_H_
#define SERVER_CLUSTER_STORE_KEYSPACE_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/etcd/client.h"
#include "server/partition/placement.h"

namespace tokenbudget::cluster {

// A cluster's keys in etcd. They are part of the stored format. Numbers are
// padded so that they sort, and a name that ends in `/` is a folder.
class Keyspace {
 public:
  explicit Keyspace(std::string prefix) : prefix_(std::move(prefix)) {
    if (!prefix_.ends_with('/')) prefix_.push_back('/');
  }

  std::string Layout() const { return prefix_ + "cluster"; }

  std::string Roster() const { return prefix_ + "roster/"; }
  std::string Nodes() const { return Roster() + "nodes/"; }
  std::string Owner(PartitionId p) const { return Of("roster/owners/", p); }

  // What a standby watches.
  std::string Journal(PartitionId p) const { return Of("journal/", p) + "/"; }
  std::string Head(PartitionId p) const { return Journal(p) + "head"; }
  std::string Log(PartitionId p) const { return Journal(p) + "log/"; }

  std::string Snapshot(PartitionId p) const {
    return Of("snapshots/", p) + "/current";
  }
  std::string Parts(PartitionId p, int64_t generation) const {
    return Item(Of("snapshots/", p) + "/parts/", generation) + "/";
  }

  static std::string Item(const std::string& folder, uint64_t number) {
    return absl::StrCat(folder, absl::Dec(number, absl::kZeroPad20));
  }
  // The least key after all that are in the folder.
  static std::string End(std::string folder) {
    ++folder.back();
    return folder;
  }

 private:
  std::string Of(const char* folder, PartitionId p) const {
    return absl::StrCat(prefix_, folder, absl::Dec(p, absl::kZeroPad2));
  }

  std::string prefix_;
};

// Where a cluster lives. Thread-safe.
struct Store {
  etcd::Client& client;
  Keyspace keys;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_KEYSPACE_H_

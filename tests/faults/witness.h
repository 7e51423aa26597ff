#ifndef TESTS_FAULTS_WITNESS_H_
#define TESTS_FAULTS_WITNESS_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "server/etcd/client.h"
#include "tests/faults/judge.h"

namespace tokenbudget::faults {

// Watches a cluster's keys in etcd, and keeps each change that is ever written
// to a partition's log. It must start before the cluster does.
class Witness {
 public:
  Witness(etcd::Options options, int partitions);

  // Waits to see all that etcd holds now, stops, and returns each partition's
  // changes. Throws if it has missed any.
  std::vector<std::vector<Change>> Finish();
  // After Finish.
  int snapshots() const { return snapshots_; }

 private:
  void Watch(const std::stop_token& stop);
  absl::Status Note(const etcd::pb::KeyValue& written);

  std::unique_ptr<etcd::Client> client_;
  std::vector<std::vector<Change>> changes_;
  int snapshots_ = 0;
  std::atomic<int64_t> revision_ = 0;  // The last one seen.
  absl::Status failure_;
  std::atomic<bool> failed_ = false;
  std::jthread thread_;
};

}  // namespace tokenbudget::faults

#endif  // TESTS_FAULTS_WITNESS_H_

// The suite against three nodes on a three-member etcd.

#include "tests/conformance/conformance.h"

#include <atomic>
#include <memory>

#include "tests/cluster/test_cluster.h"

namespace tokenbudget {
namespace {

// The nodes take turns at being called.
class ClusterDeployment final : public Deployment {
 public:
  ClusterDeployment(const EtcdCluster& etcd, const std::string& yaml)
      : cluster_(etcd, yaml) {
    cluster_.Add(3);
  }

  absl::Status Call(const std::string& method,
                    const google::protobuf::Message& request,
                    google::protobuf::Message& response) override {
    return cluster_[++calls_ % cluster_.size()].Call(method, request, response);
  }
  void Advance(Duration by) override { cluster_.Advance(by); }

 private:
  TestCluster cluster_;
  std::atomic<int> calls_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Cluster, Conformance,
                         testing::Values(Deploy([](const std::string& yaml) {
                           static const EtcdCluster kEtcd({.members = 3});
                           return std::make_unique<ClusterDeployment>(kEtcd,
                                                                      yaml);
                         })));

}  // namespace
}  // namespace tokenbudget

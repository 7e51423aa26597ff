#ifndef TESTS_SUPPORT_ETCD_CLUSTER_H_
#define TESTS_SUPPORT_ETCD_CLUSTER_H_

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "server/etcd/options.h"
#include "tests/support/certificates.h"
#include "tests/support/loopback.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace tokenbudget {

struct EtcdSetup {
  int members = 1;
  bool tls = false;  // It also demands a client certificate.
  // If set, it demands the password of a user who may use only these keys.
  std::string auth_prefix = {};
  std::vector<std::string> flags = {};  // Added to each member's.
};

// Real etcd processes on loopback, with etcd's default timings. The program is
// the one that `./dev test` unpacks, unless TOKENBUDGET_ETCD names another.
// Failures throw. Use it from one thread, which must outlive it.
class EtcdCluster {
 public:
  // Returns once every member serves.
  explicit EtcdCluster(EtcdSetup setup = {});

  int size() const { return setup_.members; }
  const std::string& address(int member) const {
    return members_[member].client.address();
  }
  // Every member and the credentials, for a client and as budgetd's flags.
  etcd::Options options() const;
  std::vector<std::string> flags() const;

  void Kill(int member) { members_[member].process.reset(); }
  // With the data and the ports that it had. It does not wait.
  void Restart(int member);
  void Pause(int member);
  void Resume(int member);

  // Waits until each member that is neither killed nor paused serves.
  void AwaitHealthy() const;
  // Waits until one of those says that it leads.
  int Leader() const;

  // Runs etcdctl as root against the first of those, and returns what it
  // prints.
  std::string Ctl(const std::vector<std::string>& arguments) const;

 private:
  struct Member {
    LoopbackPort client;
    LoopbackPort peer;
    std::optional<Process> process;
    bool paused = false;

    bool running() const { return process && !paused; }
  };

  std::string Url(int member) const;
  std::optional<std::string> TryCtl(
      int member, const std::vector<std::string>& arguments) const;
  void EnableAuth();

  const EtcdSetup setup_;
  TempDir files_;
  std::optional<Certificates> certificates_;
  bool auth_enabled_ = false;
  std::deque<Member> members_;
};

}  // namespace tokenbudget

#endif  // TESTS_SUPPORT_ETCD_CLUSTER_H_

#include "tests/support/etcd_cluster.h"

#include <csignal>
#include <cstdlib>
#include <regex>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/support/eventually.h"
#include "tests/support/freeze.h"

namespace tokenbudget {
namespace {

constexpr char kUser[] = "budgetd";
constexpr char kPassword[] = "correct horse";

std::string Variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : value;
}

std::vector<std::string> Environment() {
  return {"PATH=" TOKENBUDGET_ETCD_DIR ":" + Variable("PATH", ""),
          "NO_PROXY=*"};
}

}  // namespace

EtcdCluster::EtcdCluster(EtcdSetup setup)
    : setup_(std::move(setup)), members_(setup_.members) {
  if (setup_.tls) certificates_.emplace();
  for (int member = 0; member < size(); ++member) Restart(member);
  for (Member& member : members_) {
    member.process->AwaitLog("ready to serve client requests");
  }
  AwaitHealthy();
  if (!setup_.auth_prefix.empty()) EnableAuth();
}

std::string EtcdCluster::Url(int member) const {
  return (setup_.tls ? "https://" : "http://") + address(member);
}

etcd::Options EtcdCluster::options() const {
  etcd::Options options;
  for (int member = 0; member < size(); ++member) {
    options.endpoints.push_back(address(member));
  }
  if (certificates_) {
    options.ca_file = certificates_->ca();
    options.cert_file = certificates_->client_cert();
    options.key_file = certificates_->client_key();
  }
  if (auth_enabled_) {
    options.user = kUser;
    options.password_file = files_.path("password");
  }
  return options;
}

std::vector<std::string> EtcdCluster::flags() const {
  const etcd::Options given = options();
  std::vector<std::string> flags;
  for (const auto& [flag, value] :
       {std::pair("--etcd", absl::StrJoin(given.endpoints, ",")),
        {"--etcd-ca", given.ca_file},
        {"--etcd-cert", given.cert_file},
        {"--etcd-key", given.key_file},
        {"--etcd-user", given.user},
        {"--etcd-password-file", given.password_file}}) {
    if (!value.empty()) flags.insert(flags.end(), {flag, value});
  }
  return flags;
}

void EtcdCluster::Restart(int member) {
  Kill(member);
  std::vector<std::string> peers;
  peers.reserve(members_.size());
  for (const Member& each : members_) {
    peers.push_back(
        absl::StrCat("m", peers.size(), "=http://", each.peer.address()));
  }
  const std::string name = absl::StrCat("m", member);
  const std::string peer = "http://" + members_[member].peer.address();
  std::vector<std::string> command = {
      Variable("TOKENBUDGET_ETCD", "etcd"),
      "--name=" + name,
      "--data-dir=" + files_.path(name),
      "--listen-client-urls=" + Url(member),
      "--advertise-client-urls=" + Url(member),
      "--listen-peer-urls=" + peer,
      "--initial-advertise-peer-urls=" + peer,
      "--initial-cluster=" + absl::StrJoin(peers, ","),
      "--initial-cluster-token=" + files_.path(),
      "--bcrypt-cost=4"};
  if (certificates_) {
    command.insert(
        command.end(),
        {"--cert-file=" + certificates_->server_cert(),
         "--key-file=" + certificates_->server_key(),
         "--trusted-ca-file=" + certificates_->ca(), "--client-cert-auth"});
  }
  command.insert(command.end(), setup_.flags.begin(), setup_.flags.end());
  members_[member].process.emplace(command, Environment());
  members_[member].paused = false;
}

void EtcdCluster::Pause(int member) {
  Freeze(*members_[member].process);
  members_[member].paused = true;
}

void EtcdCluster::Resume(int member) {
  members_[member].process->Signal(SIGCONT);
  members_[member].paused = false;
}

void EtcdCluster::AwaitHealthy() const {
  for (int member = 0; member < size(); ++member) {
    if (!members_[member].running()) continue;
    if (!Eventually([&] { return TryCtl(member, {"get", "-"}).has_value(); })) {
      throw std::runtime_error("etcd does not serve:\n" +
                               members_[member].process->err());
    }
  }
}

int EtcdCluster::Leader() const {
  const std::regex leads(R"("member_id":(\d+),.*"leader":\1,)");
  int member = -1;
  const bool found = Eventually([&] {
    member = (member + 1) % size();
    if (!members_[member].running()) return false;
    const auto status = TryCtl(member, {"endpoint", "status", "-w", "json"});
    return status && std::regex_search(*status, leads);
  });
  if (!found) throw std::runtime_error("etcd has no leader");
  return member;
}

std::string EtcdCluster::Ctl(const std::vector<std::string>& arguments) const {
  int member = 0;
  while (!members_.at(member).running()) ++member;
  std::optional<std::string> printed = TryCtl(member, arguments);
  if (printed) return *std::move(printed);
  throw std::runtime_error(absl::StrCat("etcdctl ",
                                        absl::StrJoin(arguments, " "), ": ",
                                        files_.Read("ctl-error")));
}

std::optional<std::string> EtcdCluster::TryCtl(
    int member, const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = {"etcdctl", "--endpoints=" + Url(member),
                                      "--dial-timeout=10s",
                                      "--command-timeout=10s"};
  if (certificates_) {
    command.insert(command.end(), {"--cacert=" + certificates_->ca(),
                                   "--cert=" + certificates_->client_cert(),
                                   "--key=" + certificates_->client_key()});
  }
  if (auth_enabled_) command.emplace_back("--user=root:root");
  command.insert(command.end(), arguments.begin(), arguments.end());
  Process etcdctl(command, Environment());
  if (etcdctl.Wait() == 0) return etcdctl.out();
  files_.Write("ctl-error", etcdctl.err());
  return std::nullopt;
}

void EtcdCluster::EnableAuth() {
  files_.Write("password", absl::StrCat(kPassword, "\n"));
  Ctl({"user", "add", "root:root"});
  Ctl({"user", "add", absl::StrCat(kUser, ":", kPassword)});
  Ctl({"role", "add", kUser});
  Ctl({"role", "grant-permission", kUser, "--prefix", "readwrite",
       setup_.auth_prefix});
  Ctl({"user", "grant-role", kUser, kUser});
  Ctl({"auth", "enable"});
  auth_enabled_ = true;
}

}  // namespace tokenbudget

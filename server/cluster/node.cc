#include "server/cluster/node.h"

#include <openssl/rand.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/cluster/overseer.h"
#include "server/cluster/ownership/partition.h"
#include "server/cluster/routing/peer_service.h"
#include "server/cluster/routing/switchboard.h"
#include "server/cluster/store/janitor.h"
#include "server/cluster/store/layout.h"
#include "server/log/log.h"

namespace tokenbudget::cluster {
namespace {

constexpr Duration kWaitAtStart = std::chrono::seconds(10);
constexpr Duration kWaitForOwners = std::chrono::seconds(3);

// Polls until `done` or the time is up.
void Await(Duration most, Duration interval, absl::FunctionRef<bool()> done) {
  const Duration deadline = BootClock::SinceBoot() + most;
  while (!done() && BootClock::SinceBoot() < deadline) {
    std::this_thread::sleep_for(interval);
  }
}

std::string Hex(uint64_t number) {
  return absl::StrCat(absl::Hex(number, absl::kZeroPad16));
}

// A node's name, and the two halves of its token.
using Secrets = std::array<uint64_t, 3>;

node::Member MemberOf(std::string address, const std::string& port,
                      const Secrets& secrets) {
  if (address.ends_with(":0")) address.resize(address.size() - 2);
  if (address.ends_with(']') || address.find(':') == std::string::npos) {
    absl::StrAppend(&address, ":", port);
  }
  node::Member member;
  member.set_address(std::move(address));
  member.set_token(Hex(secrets[1]) + Hex(secrets[2]));
  return member;
}

class EtcdNode final : public Node {
 public:
  EtcdNode(const ClusterOptions& options, const Host& host,
           std::unique_ptr<etcd::Client> client,
           const Stored<node::Layout>& layout, const Secrets& secrets)
      : options_(options),
        local_{host.budget, host.admin, host.envoy},
        client_(std::move(client)),
        store_{*client_, Keyspace(options.prefix)},
        placement_(PlacementOf(layout.value)),
        self_(MemberOf(options.advertise, host.port, secrets)),
        peers_(NewPeerService(local_, options.partitions, self_.token())),
        membership_(store_, Hex(secrets[0]), self_, options.partitions,
                    options.lease),
        courier_(local_, membership_, options, host.queue, host.metrics),
        context_{.store = store_,
                 .placement = placement_,
                 .layout_revision = layout.revision,
                 .membership = membership_,
                 .dispatcher = host.dispatcher,
                 .compactions = compactions_,
                 .metrics = host.metrics,
                 .clock = host.clock,
                 .process = secrets[0] | 1,
                 .ledger = host.ledger,
                 .log_limit = std::min<uint64_t>(options.compact_after_bytes,
                                                 options.quota / 16) /
                              options.partitions,
                 .on_serving =
                     [this](PartitionId partition, bool serving) {
                       courier_.SetServing(partition, serving);
                     }},
        overseer_(context_, partitions_, courier_, host.on_failure),
        switchboard_(local_, placement_, membership_, overseer_, courier_) {
    for (PartitionId p = 0; p < options.partitions; ++p) {
      partitions_.emplace_back(context_, p);
    }
  }

  absl::Status Start() override {
    if (auto status = CallSelf(); !status.ok()) return status;
    membership_.Start([this](const Roster& roster) { Obey(roster); });
    for (Partition& partition : partitions_) partition.Start();
    overseer_.Start();
    if (options_.compact_history) {
      janitor_ = std::jthread([this](const std::stop_token& stop) {
        TrimHistory(store_, [this] { return IsFirst(); }, stop);
      });
    }
    Await(kWaitForOwners, std::chrono::milliseconds(2),
          [&] { return ready() && courier_.HasAllRoutes(); });
    return absl::OkStatus();
  }

  void Leave() override {
    membership_.Update([](node::Member& self) { self.set_leaving(true); });
    Await(kWaitForOwners, std::chrono::milliseconds(2), [&] {
      Roster roster = *membership_.roster();
      roster.nodes.erase(membership_.id());
      return !membership_.connected() || roster.Plan() == roster.owners;
    });
  }

  void Stop() override {
    courier_.Stop();
    janitor_.request_stop();
    for (Partition& partition : partitions_) partition.RequestStop();
    for (Partition& partition : partitions_) partition.Stop();
    membership_.Stop();
    overseer_.Stop();
    janitor_ = {};
    // The links close, so that no other node waits for them when it stops.
    courier_.SetRoster(
        {.nodes = {}, .owners = std::vector<std::string>(partitions_.size())});
  }

  absl::Status Check(const Config& config) const override {
    return CheckDomains(placement_, config.envoy);
  }

  void Announce(const Config& config) override {
    std::string text = config.text != nullptr ? *config.text : "";
    if (config.text == nullptr) {
      const Limit& only = config.policies->policies()[0].limits[0];
      text = absl::StrCat(only.amount, " ", only.window.count());
    }
    const std::string digest = Hex(XXH3_64bits(text.data(), text.size()));
    membership_.Update([&](node::Member& self) { self.set_config(digest); });
  }

  bool ready() override {
    if (std::ranges::all_of(partitions_, [](const Partition& partition) {
          return partition.stats().warm.load();
        })) {
      was_warm_ = true;
    }
    return was_warm_ && membership_.connected();
  }

  Router& router() override { return switchboard_; }
  grpc::Service& peers() override { return *peers_; }

 private:
  // An owner that the others cannot reach would keep its partitions for ever.
  absl::Status CallSelf() const {
    const std::unique_ptr<Link> link = Link::To(self_, options_.peer_tls);
    Await(kWaitAtStart, std::chrono::milliseconds(2),
          [&] { return link->was_connected(); });
    if (link->was_connected()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("--advertise does not lead to this node's --listen: ",
                     link->status().message()));
  }

  void Obey(const Roster& roster) {
    const auto self = roster.nodes.find(membership_.id());
    const bool leaving = self != roster.nodes.end() && self->second.leaving();
    const std::vector<std::string> plan = roster.Plan();
    for (PartitionId p = 0; p < plan.size(); ++p) {
      partitions_[p].Obey({.revision = roster.revision,
                           .planned = plan[p] == membership_.id(),
                           .named = roster.owners[p] == membership_.id(),
                           .vacant = roster.owners[p].empty(),
                           .leaving = leaving});
    }
    courier_.SetRoster(roster);
  }

  // True too if the roster is empty, as it becomes when etcd is full.
  bool IsFirst() const {
    const std::shared_ptr<const Roster> roster = membership_.roster();
    return roster->nodes.empty() ||
           roster->nodes.begin()->first == membership_.id();
  }

  const ClusterOptions options_;
  const LocalServices local_;
  const std::unique_ptr<etcd::Client> client_;
  const Store store_;
  const Placement placement_;
  const node::Member self_;
  const std::shared_ptr<grpc::Service> peers_;
  Membership membership_;
  Courier courier_;
  journal::CompactionThread compactions_;
  const Partition::Context context_;
  std::deque<Partition> partitions_;
  Overseer overseer_;
  Switchboard switchboard_;
  std::jthread janitor_;
  std::atomic<bool> was_warm_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Node>> Node::Join(const ClusterOptions& options,
                                                 const Host& host,
                                                 const EnvoyConfig& envoy) {
  Secrets secrets;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(secrets.data()),
                 sizeof secrets) != 1) {
    return absl::InternalError("OpenSSL has no random numbers");
  }
  auto client = etcd::Client::Create(options.etcd);
  if (!client.ok()) return client.status();
  const Store store = {**client, Keyspace(options.prefix)};
  absl::StatusOr<Stored<node::Layout>> layout;
  Await(kWaitAtStart, std::chrono::milliseconds(200), [&] {
    layout = AgreeOnLayout(store, NewLayout(options.partitions, envoy));
    return !absl::IsUnavailable(layout.status());
  });
  if (!layout.ok()) return layout.status();
  if (PlacementOf(layout->value).HasPinnedPrefix("")) {
    LogWarning(
        "every key without a {tag} is on partition 0, as the cluster was "
        "created with an Envoy "
        "domain that has no partition_by and a template that begins with an "
        "entry");
  }
  return std::make_unique<EtcdNode>(options, host, *std::move(client), *layout,
                                    secrets);
}

}  // namespace tokenbudget::cluster

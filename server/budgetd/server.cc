#include "server/budgetd/server.h"

#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/budgetd/memory.h"
#include "server/config/quantity.h"
#include "server/log/log.h"

namespace tokenbudget {
namespace {

LedgerOptions LedgerOptionsOf(const ServerOptions& options) {
  LedgerOptions ledger = options.ledger;
  ledger.max_bytes = LedgerShare(options);
  return ledger;
}

}  // namespace

Server::Server(ServerOptions options)
    : options_(std::move(options)), ledger_(LedgerOptionsOf(options_)) {}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options,
                                                      Clock* clock) {
  auto server = std::make_unique<Server>(std::move(options));
  absl::Status status = server->Bind();
  if (status.ok()) status = server->StartLedger(clock);
  if (status.ok()) status = server->Serve();
  if (!status.ok()) return status;
  return server;
}

// Comes first, so that a taken port or a bad credential touches no data.
absl::Status Server::Bind() {
  if (auto status = ports_.Bind(); !status.ok()) return status;
  auto access = Access::Create(options_.access, ports_.exposed());
  if (!access.ok()) return access.status();
  access_ = *std::move(access);
  return absl::OkStatus();
}

absl::Status Server::Recover() {
  JournalOptions& options = *options_.journal;
  options.on_compaction_failure = [](const absl::Status& cause) {
    LogError(absl::StrCat("the journal was not compacted: ", cause.message()));
  };
  auto journal = FileJournal::Open(options, ledger_.state());
  if (!journal.ok()) return journal.status();
  journal_ = *std::move(journal);
  const RecoveryReport& report = journal_->recovery();
  LogInfo(absl::StrCat(
      "read ", report.events, " events from ", options.directory,
      "; dropped a torn tail of ", report.bytes_dropped, " bytes; credited ",
      FormatDuration(report.downtime_credited), " of downtime"));
  return absl::OkStatus();
}

void Server::Fail(const absl::Status& cause) {
  serving_ = false;
  if (failed_.exchange(true)) return;
  LogError(absl::StrCat("the journal failed: ", cause.message()));
}

absl::Status Server::StartLedger(Clock* clock) {
  if (options_.journal) {
    if (auto status = Recover(); !status.ok()) return status;
    clock = &journal_->clock();
  } else if (!options_.cluster) {
    LogInfo("keeping no journal, so a restart refills every budget");
  }
  if (clock == nullptr) clock = &clock_;
  dispatcher_.emplace(options_.queue, ledger_, *clock, journal_.get(), metrics_,
                      [this](const absl::Status& cause) { Fail(cause); });
  envoy_ = std::make_unique<EnvoyService>(
      *dispatcher_, metrics_,
      options_.cluster && options_.cluster->partitions > 1);
  budget_.emplace(*dispatcher_, metrics_);
  admin_.emplace(*dispatcher_, [this](Reloader::Done done) {
    reloader_->Request(std::move(done));
  });
  if (options_.cluster) {
    if (auto status = Join(*clock); !status.ok()) return status;
  }
  if (auto status = Check(options_.config); !status.ok()) return status;
  if (auto status = Apply(options_.config); !status.ok()) return status;
  reloader_.emplace(
      options_.config_path, std::exchange(options_.config, {}),
      [this](const Config& config) { return Check(config); },
      [this](Config config) { return Apply(std::move(config)); }, metrics_);
  return absl::OkStatus();
}

absl::Status Server::Join(Clock& clock) {
  auto node = cluster::Node::Join(
      *options_.cluster,
      {.budget = *budget_,
       .admin = *admin_,
       .envoy = *envoy_,
       .dispatcher = *dispatcher_,
       .queue = options_.queue,
       .metrics = metrics_,
       .clock = clock,
       .ledger = LedgerOptionsOf(options_),
       .port = address().substr(address().rfind(':') + 1),
       .on_failure = [this](const absl::Status& cause) { Fail(cause); }},
      options_.config.envoy);
  if (!node.ok()) return node.status();
  node_ = *std::move(node);
  return absl::OkStatus();
}

absl::Status Server::Check(const Config& config) const {
  return node_ != nullptr ? node_->Check(config) : absl::OkStatus();
}

absl::Status Server::Apply(Config config) {
  if (node_ != nullptr) node_->Announce(config);
  // The old config is swapped out, to be freed here and not on the ledger
  // thread.
  return dispatcher_->Run([&](Turn& turn) {
    config.policies = turn.ledger.SetPolicies(config.policies, turn.now);
    envoy_->SwapConfig(config.envoy);
    size_t idle = turn.ledger.CountIdleOverrides();
    dispatcher_->VisitPartitions([&](Turn& partition) {
      partition.ledger.SetPolicies(turn.ledger.policies(), partition.now);
      idle += partition.ledger.CountIdleOverrides();
    });
    if (idle > 0) {
      LogWarning(absl::StrCat(
          "overrides without effect, as their policy is not in the config: ",
          idle));
    }
    return absl::OkStatus();
  });
}

absl::Status Server::Serve() {
  AddReadings();
  Services services = {*budget_, *admin_,  *envoy_,
                       *access_, metrics_, serving_};
  if (node_ != nullptr) {
    services.router = &node_->router();
    services.peers = &node_->peers();
  }
  serving_ = node_ == nullptr;
  if (auto status = ports_.Serve(services); !status.ok()) return status;
  running_ = true;
  if (node_ != nullptr) {
    if (auto status = node_->Start(); !status.ok()) return status;
    SetServing(node_->ready());
  }
  ports_.LogAddresses();
  return absl::OkStatus();
}

void Server::SetServing(bool serving) {
  serving_ = serving;
  ports_.ReportServing(serving);
}

void Server::AddReadings() {
  const auto add = [this](const char* name, const char* help, auto read) {
    metrics_.AddReading(name, help,
                        [read] { return static_cast<double>(read()); });
  };
  add("budgetd_queue_depth", "Keys and KiB of requests not yet answered.",
      [this] { return dispatcher_->depth(); });
  add("budgetd_queue_limit", "The depth at which calls are refused.",
      [this] { return options_.queue.depth; });
  add("budgetd_state_limit_bytes", "The ledger's share of --max-memory.",
      [this] {
        return LedgerShare(options_) *
               (options_.cluster ? options_.cluster->partitions : 1);
      });
  add("process_resident_memory_bytes", "Resident memory.", ResidentBytes);
  add("budgetd_auth_refusals_total", "Calls refused for their credentials.",
      [this] { return access_->refusals(); });
  add("budgetd_connection_refusals_total",
      "Connections over --max-connections.",
      [this] { return ports_.connection_refusals(); });
  if (journal_ == nullptr) return;
  metrics_.AddJournalReadings(
      [this] { return journal_->stats().bytes_on_disk; },
      [this] { return journal_->stats().compactions; },
      [this] { return journal_->stats().failed_compactions; });
}

void Server::ReloadConfig() {
  reloader_->Request([](const absl::Status& /*logged*/) {});
}

void Server::Refresh() {
  if (node_ != nullptr && !failed_ && node_->ready() != serving_)
    SetServing(!serving_);
  absl::Status status = access_->ReloadTokens();
  status.Update(ports_.RefreshTls());
  if (status != std::exchange(credentials_status_, status) && !status.ok()) {
    LogError(
        absl::StrCat("the old credentials stay in force: ", status.message()));
  }
}

void Server::Stop() {
  if (!std::exchange(running_, false)) return;
  SetServing(false);
  if (node_ != nullptr) node_->Leave();
  if (!failed_) std::this_thread::sleep_for(options_.shutdown_delay);
  ports_.Drain();
  reloader_->Stop();
  if (node_ != nullptr) node_->Stop();
  dispatcher_->Stop();
  if (journal_ != nullptr) {
    if (auto status = journal_->Close(); !status.ok()) Fail(status);
  }
  ports_.Close();
}

}  // namespace tokenbudget

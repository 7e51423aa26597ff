#include "server/cluster/import.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <variant>

#include "absl/strings/str_cat.h"
#include "server/cluster/store/layout.h"
#include "server/cluster/store/snapshot.h"
#include "server/journal/file_journal.h"
#include "server/journal/records/record_writer.h"

namespace tokenbudget::cluster {
namespace {

// Applies to `share` the effects of a snapshot that belong to one partition.
class Sieve final : public EffectSink {
 public:
  Sieve(const Placement& placement, PartitionId partition, LedgerState& share)
      : placement_(placement), partition_(partition), share_(share) {}

  void Append(Time now, const Effect& effect) override {
    if (std::visit([this](const auto& e) { return this->Keeps(e); }, effect)) {
      status_.Update(share_.Apply(now, effect));
    }
  }
  const absl::Status& status() const { return status_; }

 private:
  bool IsHere(std::string_view key) const {
    return placement_.Of(key) == partition_;
  }

  // Envoy's next call would name such a key with the brace encoded.
  void CheckBraces(std::string_view key) {
    if (placement_.HasPinnedPrefix(key) &&
        key.find_first_of("{}") != std::string_view::npos) {
      status_.Update(absl::FailedPreconditionError(
          "a key of an Envoy domain with no partition_by holds a brace, and "
          "would be renamed: import with --partitions 1, or reset that key and "
          "clear its override first"));
    }
  }

  bool Keeps(const effect::KeyRestored& e) {
    CheckBraces(e.key);
    return restoring_ = IsHere(e.key);
  }
  bool Keeps(const effect::EventsRestored& /*e*/) const { return restoring_; }
  bool Keeps(const effect::Overridden& e) {
    CheckBraces(e.key);
    return IsHere(e.key);
  }
  // A handle from before the import names no partition, and is tried on all.
  bool Keeps(const effect::Settled& /*e*/) const { return partition_ == 0; }
  bool Keeps(const effect::Remembered& e) const {
    // A method, the length of the id, the id, and the key.
    const size_t id_bytes = static_cast<unsigned char>(e.scoped_id.at(1));
    return IsHere(e.scoped_id.substr(2 + id_bytes));
  }
  bool Keeps(const effect::Reserved& e) {
    const auto here = [&](const auto& held) { return IsHere(held.key); };
    if (std::ranges::none_of(e.keys, here)) return false;
    if (std::ranges::all_of(e.keys, here)) return true;
    status_.Update(absl::FailedPreconditionError(
        "an open reservation has keys on different partitions: import with "
        "--partitions 1, or when it is settled or past its lifetime"));
    return false;
  }
  // Outages and tiers.
  static bool Keeps(const auto& /*e*/) { return true; }

  const Placement& placement_;
  const PartitionId partition_;
  LedgerState& share_;
  bool restoring_ = false;
  absl::Status status_;
};

// Reads the journal into `state`, and returns the ledger's present time.
absl::StatusOr<Time> ReadSource(const JournalOptions& source,
                                LedgerState& state) {
  // Opening it would start a new journal there.
  std::error_code error;
  if (!std::ranges::any_of(
          std::filesystem::directory_iterator(source.directory, error),
          [](const auto& file) {
            return file.path().filename().string().starts_with("log-");
          })) {
    return absl::NotFoundError(source.directory + " holds no journal");
  }
  const auto journal = FileJournal::Open(source, state);
  if (!journal.ok()) return journal.status();
  absl::Status status = (*journal)->Close();
  state.set_sink(nullptr);
  if (!status.ok()) return status;
  return state.last_effect();
}

absl::StatusOr<node::Snapshot> WriteShare(const Store& store,
                                          const Placement& placement,
                                          PartitionId partition,
                                          LedgerState& whole, Time now,
                                          size_t max_bytes) {
  const Txn guard = Txn().IfRevision(store.keys.Layout(), 0);
  const auto checked = Txn(guard).Get(store.keys.Layout()).Commit(store.client);
  if (!checked.ok()) return checked.status();

  LedgerState share;
  Sieve sieve(placement, partition, share);
  whole.Export(now, sieve);
  journal::RecordWriter mark;
  mark.AppendMark({.time = now, .wall = Time()});
  journal::Replay replay(share);
  absl::Status status = sieve.status();
  status.Update(replay.Apply(mark.batch()));
  status.Update(replay.Finish());
  if (!status.ok()) return status;
  // Past this, the ledger refuses new keys.
  if (share.bytes() > max_bytes / 4 * 3) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "partition ", partition, " would hold ", share.bytes(),
        " bytes, above three quarters of its share of ", max_bytes,
        ": raise --etcd-quota and --max-memory, or use fewer --partitions"));
  }
  return WriteParts(store, partition, checked->header().revision(), guard,
                    replay);
}

absl::Status Create(const Store& store, node::Layout layout, LedgerState& whole,
                    Time now, size_t max_bytes) {
  // Serials follow the time.
  layout.set_first_serial(now.time_since_epoch().count());
  const Placement placement = PlacementOf(layout);
  Txn create = Txn().IfRevision(store.keys.Layout(), 0);
  for (PartitionId p = 0; p < placement.partitions(); ++p) {
    const auto snapshot =
        WriteShare(store, placement, p, whole, now, max_bytes);
    if (!snapshot.ok()) return snapshot.status();
    create.Put(store.keys.Snapshot(p), snapshot->SerializeAsString());
  }
  return create.Put(store.keys.Layout(), layout.SerializeAsString())
      .Commit(store.client)
      .status();
}

}  // namespace

absl::StatusOr<LedgerStats> Import(const JournalOptions& source,
                                   const ClusterOptions& options,
                                   const EnvoyConfig& envoy, size_t max_bytes) {
  const auto client = etcd::Client::Create(options.etcd);
  if (!client.ok()) return client.status();
  LedgerState whole;
  const absl::StatusOr<Time> now = ReadSource(source, whole);
  if (!now.ok()) return now.status();
  absl::Status status =
      Create({**client, Keyspace(options.prefix)},
             NewLayout(options.partitions, envoy), whole, *now, max_bytes);
  if (absl::IsAborted(status)) {
    return absl::AlreadyExistsError(
        "etcd has a cluster under this --etcd-prefix already: import before "
        "any node starts, or under a new prefix");
  }
  if (!status.ok()) return status;
  return whole.stats();
}

}  // namespace tokenbudget::cluster

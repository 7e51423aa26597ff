#include "server/cluster/store/snapshot.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "core/ledger/state.h"
#include "server/cluster/pause.h"
#include "server/cluster/store/entries.h"
#include "server/cluster/store/replica.h"

namespace tokenbudget::cluster {
namespace {

// etcd applies nothing else while it deletes a range.
constexpr uint64_t kEntriesPerDelete = 256;

// Deletes what `current` replaces, with anything that earlier attempts left. It
// needs no fence: snapshots only move forward.
absl::Status Prune(const Store& store, PartitionId partition, uint64_t from,
                   const node::Snapshot& current, const std::stop_token& stop) {
  absl::Status status =
      Txn()
          .Delete(store.keys.Parts(partition, 0),
                  store.keys.Parts(partition, current.generation()))
          .Commit(store.client)
          .status();
  const std::string log = store.keys.Log(partition);
  const uint64_t end = current.cursor().position() + 1;
  for (uint64_t first = 0; status.ok() && first < end; first = from) {
    if (stop.stop_requested()) return absl::CancelledError();
    from = std::min(from + kEntriesPerDelete, end);
    status = Txn()
                 .Delete(Keyspace::Item(log, first), Keyspace::Item(log, from))
                 .Commit(store.client)
                 .status();
  }
  return status;
}

}  // namespace

absl::StatusOr<node::Snapshot> WriteParts(const Store& store,
                                          PartitionId partition,
                                          int64_t generation, const Txn& guard,
                                          journal::Replay& replay,
                                          const std::stop_token& stop) {
  node::Snapshot snapshot;
  snapshot.set_generation(generation);
  node::Cursor& parts = *snapshot.mutable_parts();
  const std::string folder = store.keys.Parts(partition, generation);
  const auto write = [&](std::string_view batch) {
    absl::Status status;
    while (status.ok() && !batch.empty()) {
      if (stop.stop_requested()) return absl::CancelledError();
      std::string entry = CutEntry(batch);
      Pass(entry, parts);
      status =
          Txn(guard)
              .Put(Keyspace::Item(folder, parts.position()), std::move(entry))
              .Commit(store.client)
              .status();
    }
    return status;
  };
  if (auto status = replay.Snapshot(kMaxEntryBytes / 2, write); !status.ok()) {
    return status;
  }
  return snapshot;
}

absl::StatusOr<node::Snapshot> Compact(const Fence& fence, Time time,
                                       const std::stop_token& stop,
                                       journal::Replay::Pace pace) {
  const Store& store = fence.store;
  LedgerState state;
  Replica replica(store, fence.partition, state, std::move(pace));
  absl::Status status = replica.CatchUp(stop);
  const std::optional<journal::ClockMark>& mark = replica.replay().mark();
  while (status.ok() && (!mark || mark->time < time)) {
    if (!Pause(std::chrono::milliseconds(100), stop))
      return absl::CancelledError();
    status = replica.CatchUp(stop);
  }
  if (status.ok()) status = replica.replay().Finish();
  if (!status.ok()) return status;

  // An attempt whose outcome is unknown must not land after a later one.
  const std::string key = store.keys.Snapshot(fence.partition);
  Txn guard = fence.AsOwner().IfRevision(key, replica.snapshot().revision);
  // Any attempt that stored a part has moved etcd's revision on.
  absl::StatusOr<node::Snapshot> snapshot =
      WriteParts(store, fence.partition, replica.read_revision(), guard,
                 replica.replay(), stop);
  if (!snapshot.ok()) return snapshot;
  *snapshot->mutable_cursor() = replica.cursor();
  status = guard.Put(key, snapshot->SerializeAsString())
               .Commit(store.client)
               .status();
  if (status.ok()) {
    status =
        Prune(store, fence.partition,
              replica.snapshot().value.cursor().position(), *snapshot, stop);
  }
  if (!status.ok()) return status;
  return snapshot;
}

}  // namespace tokenbudget::cluster

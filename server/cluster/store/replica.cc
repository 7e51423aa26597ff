#include "server/cluster/store/replica.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tokenbudget::cluster {
namespace {

// A page is about this large, going by the entries' mean size.
constexpr uint64_t kPageBytes = 1 << 20;
// Bounds a page whose entries are far above that mean.
constexpr uint64_t kMaxPageEntries = 64;
// An owner commits at least once a second, so a silent watch may be stuck.
constexpr Duration kSilence = std::chrono::seconds(3);

}  // namespace

absl::Status Replica::CatchUp(const std::stop_token& stop) {
  const auto found = Txn()
                         .Get(store_.keys.Head(partition_))
                         .Get(store_.keys.Snapshot(partition_))
                         .Commit(store_.client);
  if (!found.ok()) return found.status();
  Stored<node::Head> head;
  snapshot_ = {};
  absl::Status status = head.Read(*found, 0);
  status.Update(snapshot_.Read(*found, 1));
  if (!status.ok()) return status;
  if (!loaded_) {
    if (status = Load(stop); !status.ok()) return Spoil(status);
  }
  read_revision_ = found->header().revision();
  received_.clear();
  return Advance(head, stop);
}

absl::Status Replica::Load(const std::stop_token& stop) {
  const node::Snapshot& snapshot = snapshot_.value;
  loaded_ = true;
  cursor_ = snapshot.cursor();
  node::Cursor parts;
  return Read(store_.keys.Parts(partition_, snapshot.generation()), parts,
              snapshot.parts(), stop);
}

absl::Status Replica::Follow(const std::stop_token& stop,
                             absl::FunctionRef<void()> applied) {
  const std::string head_key = store_.keys.Head(partition_);
  etcd::pb::WatchCreateRequest watch;
  watch.set_key(store_.keys.Journal(partition_));
  watch.set_range_end(Keyspace::End(watch.key()));
  watch.set_start_revision(read_revision_ + 1);
  watch.add_filters(etcd::pb::WatchCreateRequest::NODELETE);
  return store_.client.Watch(
      watch, kSilence, stop, [&](etcd::pb::WatchResponse& response) {
        for (etcd::pb::Event& event : *response.mutable_events()) {
          etcd::pb::KeyValue& entry = *event.mutable_kv();
          if (entry.key() != head_key) {
            // A new owner overwrites the start of a batch that never ended.
            received_[entry.key()] = std::move(*entry.mutable_value());
            continue;
          }
          Stored<node::Head> head;
          absl::Status status = head.Read(entry);
          if (status.ok()) status = Advance(head, stop);
          if (!status.ok()) return status;
        }
        applied();
        return absl::OkStatus();
      });
}

absl::Status Replica::Advance(const Stored<node::Head>& head,
                              const std::stop_token& stop) {
  if (absl::Status status =
          Read(store_.keys.Log(partition_), cursor_, head.value.cursor(), stop);
      !status.ok()) {
    return status;
  }
  received_.clear();
  if (auto status = replay_.Apply(head.value.mark()); !status.ok()) {
    return Spoil(status);
  }
  head_revision_ = head.revision;
  // Effects alone would never free the state of a partition that falls idle.
  while (replay_.mark() && !head.value.mark().empty() &&
         !stop.stop_requested() && state_.Sweep(replay_.mark()->time)) {
  }
  return absl::OkStatus();
}

absl::Status Replica::Read(const std::string& folder, node::Cursor& cursor,
                           const node::Cursor& end,
                           const std::stop_token& stop) {
  while (cursor.position() < end.position()) {
    const uint64_t next = cursor.position() + 1;
    const std::string key = Keyspace::Item(folder, next);
    if (!received_.contains(key)) {
      if (stop.stop_requested()) return absl::CancelledError();
      const uint64_t left = end.position() - cursor.position();
      const uint64_t mean = (end.bytes() - cursor.bytes()) / left + 1;
      const uint64_t page =
          std::min({kPageBytes / mean + 1, kMaxPageEntries, left});
      if (auto status = Fetch(folder, next, next + page); !status.ok()) {
        return status;
      }
    }
    const auto entry = received_.extract(key);
    if (entry.empty()) {
      return Spoil(absl::NotFoundError(key + " is no longer in etcd"));
    }
    if (auto status = reader_.Apply(entry.mapped()); !status.ok()) {
      return Spoil(status);
    }
    Pass(entry.mapped(), cursor);
  }
  if (cursor.position() != end.position() || cursor.digest() != end.digest()) {
    return Spoil(absl::DataLossError(
        folder +
        " in etcd does not match its digest: it is damaged, or etcd "
        "was restored from a backup"));
  }
  return absl::OkStatus();
}

absl::Status Replica::Fetch(const std::string& folder, uint64_t first,
                            uint64_t end) {
  etcd::pb::RangeRequest range;
  range.set_key(Keyspace::Item(folder, first));
  range.set_range_end(Keyspace::Item(folder, end));
  absl::StatusOr<etcd::pb::RangeResponse> page = store_.client.Range(range);
  if (!page.ok()) return page.status();
  for (etcd::pb::KeyValue& entry : *page->mutable_kvs()) {
    received_[entry.key()] = std::move(*entry.mutable_value());
  }
  return absl::OkStatus();
}

absl::Status Replica::Spoil(absl::Status cause) {
  spoiled_ = true;
  return cause;
}

}  // namespace tokenbudget::cluster

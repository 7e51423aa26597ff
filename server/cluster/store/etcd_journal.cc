#include "server/cluster/store/etcd_journal.h"

#include <string>
#include <string_view>
#include <utility>

#include "server/cluster/store/entries.h"

namespace tokenbudget::cluster {

EtcdJournal::EtcdJournal(const Fence& fence, const Replica& replica,
                         LedgerState& state, journal::HostClock& host,
                         Time boot)
    : fence_(fence),
      recorder_(state, host, boot),
      position_(replica.cursor().position()),
      bytes_(replica.cursor().bytes()),
      head_revision_(replica.head_revision()) {
  *head_.mutable_cursor() = replica.cursor();
  state.set_sink(&recorder_);
  state.Resume(recorder_.Now());
  recorder_.EndGroup();
}

absl::Status EtcdJournal::Commit() {
  if (!failure_.ok()) return failure_;
  const uint64_t before =
      std::exchange(effect_bytes_, recorder_.Take(batch_).bytes);
  return failure_ = Write(batch_.batch(), effect_bytes_ != before);
}

absl::Status EtcdJournal::Close() {
  recorder_.Stop();
  return Commit();
}

absl::Status EtcdJournal::Write(std::string_view batch, bool has_effects) {
  const Keyspace& keys = fence_.store.keys;
  node::Cursor& cursor = *head_.mutable_cursor();
  // A clock mark alone adds no entry, so denials take up no room.
  head_.mutable_mark()->assign(has_effects ? "" : std::exchange(batch, {}));
  do {
    Txn txn = fence_.After(head_revision_);
    if (has_effects) {
      std::string entry = CutEntry(batch);
      Pass(entry, cursor);
      txn.Put(Keyspace::Item(keys.Log(fence_.partition), cursor.position()),
              std::move(entry));
    }
    if (batch.empty()) {
      txn.Put(keys.Head(fence_.partition), head_.SerializeAsString());
    }
    const auto done = txn.Commit(fence_.store.client);
    if (!done.ok()) return done.status();
    if (batch.empty()) head_revision_ = done->header().revision();
  } while (!batch.empty());
  position_ = cursor.position();
  bytes_ = cursor.bytes();
  return absl::OkStatus();
}

}  // namespace tokenbudget::cluster

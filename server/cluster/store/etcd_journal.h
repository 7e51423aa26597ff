#ifndef SERVER_CLUSTER_STORE_ETCD_JOURNAL_H_
#define SERVER_CLUSTER_STORE_ETCD_JOURNAL_H_

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "core/ledger/state.h"
#include "node/stored.pb.h"
#include "server/cluster/store/fence.h"
#include "server/cluster/store/replica.h"
#include "server/journal/journal.h"
#include "server/journal/records/recorder.h"

namespace tokenbudget::cluster {

// The journal of a partition that this node owns. Every Commit is one fenced
// transaction, effects or none, so that it also confirms the ownership and
// stores the time of the reads and denials that it answers. Only a group above
// kMaxEntryBytes takes several, of which the last makes it count.
class EtcdJournal final : public Journal {
 public:
  // Goes on where `replica` ends, which must have caught up since the fence was
  // raised and been finished. It becomes the sink of the replica's `state` and
  // resumes it; the first Commit stores that. `boot` is from ResumeAfter.
  EtcdJournal(const Fence& fence, const Replica& replica, LedgerState& state,
              journal::HostClock& host, Time boot);

  void Append(Time now, const Effect& effect) override {
    recorder_.Append(now, effect);
  }
  void EndGroup() override { recorder_.EndGroup(); }
  absl::Status Commit() override;
  // Commits the present time, for the next owner to go on from. The ledger
  // thread must have let go.
  absl::Status Close();

  // Where every `now` of the ledger must come from.
  Clock& clock() { return recorder_; }

  // These are thread-safe.
  journal::Recorder::Progress progress() const { return recorder_.progress(); }
  // Those of the head's cursor.
  uint64_t position() const { return position_; }
  uint64_t bytes() const { return bytes_; }

 private:
  absl::Status Write(std::string_view batch, bool has_effects);

  const Fence& fence_;
  journal::Recorder recorder_;
  std::atomic<uint64_t> position_;
  std::atomic<uint64_t> bytes_;

  // The committing thread's.
  journal::RecordWriter batch_;
  node::Head head_;
  int64_t head_revision_;
  uint64_t effect_bytes_ = 0;
  absl::Status failure_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_ETCD_JOURNAL_H_

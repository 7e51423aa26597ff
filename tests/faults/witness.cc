#include "tests/faults/witness.h"

#include <optional>
#include <string>
#include <variant>

#include "server/cluster/store/keyspace.h"
#include "server/journal/records/record_reader.h"
#include "tests/support/eventually.h"
#include "tests/support/must.h"

namespace tokenbudget::faults {
namespace {

constexpr char kPrefix[] = "/tokenbudget/";
// It must leave a hung member well before etcd's history is compacted.
constexpr auto kPatience = std::chrono::milliseconds(500);

void Add(Time time, const Effect& effect, std::vector<Change>& changes) {
  if (const auto* charged = std::get_if<effect::Charged>(&effect)) {
    const int64_t tokens = charged->usage.tokens;
    // A Settle's excess counts no request, and `also` repeats the charge.
    const bool repeats = !changes.empty() && changes.back().time == time &&
                         changes.back().tokens == tokens;
    if (charged->usage.requests > 0 && !repeats) {
      changes.push_back({.time = time, .tokens = tokens});
    }
  } else if (const auto* reserved = std::get_if<effect::Reserved>(&effect)) {
    changes.back().reservation = reserved->handle;
  } else if (const auto* settled = std::get_if<effect::Settled>(&effect)) {
    changes.push_back({.kind = Change::Kind::kSettlement,
                       .time = time,
                       .reservation = settled->handle});
  } else if (const auto* resumed = std::get_if<effect::Resumed>(&effect)) {
    changes.push_back({.kind = Change::Kind::kTakeover,
                       .time = time,
                       .total_outage = resumed->total_outage});
  }
}

}  // namespace

Witness::Witness(etcd::Options options, int partitions) : changes_(partitions) {
  options.timeout = kPatience;
  client_ = Must(etcd::Client::Create(options));
  thread_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
}

void Witness::Watch(const std::stop_token& stop) {
  etcd::pb::WatchCreateRequest request;
  request.set_key(kPrefix);
  request.set_range_end(cluster::Keyspace::End(kPrefix));
  const auto visit = [this](const etcd::pb::WatchResponse& response) {
    for (const etcd::pb::Event& event : response.events()) {
      if (event.type() == etcd::pb::Event::PUT) {
        failure_.Update(Note(event.kv()));
      }
      revision_ = event.kv().mod_revision();
    }
    return failure_;
  };
  while (!stop.stop_requested() && failure_.ok()) {
    request.set_start_revision(revision_ + 1);
    const absl::Status ended = client_->Watch(request, kPatience, stop, visit);
    if (absl::IsOutOfRange(ended)) failure_ = ended;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  failed_ = !failure_.ok();
}

absl::Status Witness::Note(const etcd::pb::KeyValue& written) {
  const cluster::Keyspace keys(kPrefix);
  for (PartitionId partition = 0; partition < changes_.size(); ++partition) {
    snapshots_ += written.key() == keys.Snapshot(partition);
    if (!written.key().starts_with(keys.Log(partition))) continue;
    if (!written.value().starts_with('\0')) {
      return absl::InternalError("a batch of a few calls spans two entries");
    }
    std::optional<journal::ClockMark> mark;
    return journal::ReadBatch(
        written.value().substr(1),
        [&](Time time, const Effect& effect) {
          Add(time, effect, changes_[partition]);
          return absl::OkStatus();
        },
        mark);
  }
  return absl::OkStatus();
}

std::vector<std::vector<Change>> Witness::Finish() {
  etcd::pb::RangeRequest request;
  request.set_key(kPrefix);
  std::optional<int64_t> newest;
  const bool caught_up = Eventually([&] {
    if (newest) return failed_ || revision_ >= *newest;
    const auto reply = client_->Range(request);
    if (reply.ok()) newest = reply->header().revision();
    return false;
  });
  thread_ = {};
  Must(failure_);
  if (!caught_up) throw std::runtime_error("the watch did not catch up");
  return changes_;
}

}  // namespace tokenbudget::faults

#include "server/cluster/store/entries.h"

#include <xxhash.h>

#include <utility>

namespace tokenbudget::cluster {
namespace {

constexpr char kEnds = 0;
constexpr char kContinues = 1;
// About what an entry's key and index take.
constexpr size_t kOverheadBytes = 256;

}  // namespace

std::string CutEntry(std::string_view& batch) {
  const std::string_view piece = batch.substr(0, kMaxEntryBytes);
  batch.remove_prefix(piece.size());
  return std::string(1, batch.empty() ? kEnds : kContinues).append(piece);
}

void Pass(std::string_view entry, node::Cursor& cursor) {
  cursor.set_position(cursor.position() + 1);
  cursor.set_bytes(cursor.bytes() + entry.size() + kOverheadBytes);
  cursor.set_digest(
      XXH3_64bits_withSeed(entry.data(), entry.size(), cursor.digest()));
}

absl::Status EntryReader::Apply(std::string_view entry) {
  if (!entry.starts_with(kEnds) && !entry.starts_with(kContinues)) {
    return absl::DataLossError("an entry in etcd is damaged");
  }
  if (entry[0] == kEnds && begun_.empty()) {
    return replay_.Apply(entry.substr(1));
  }
  begun_.append(entry.substr(1));
  return entry[0] == kEnds ? replay_.Apply(std::exchange(begun_, {}))
                           : absl::OkStatus();
}

}  // namespace tokenbudget::cluster

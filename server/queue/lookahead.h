#ifndef SERVER_QUEUE_LOOKAHEAD_H_
#define SERVER_QUEUE_LOOKAHEAD_H_

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "core/ledger/ledger.h"

namespace tokenbudget {

// Prefetches what the next few operations will use. With many keys, waiting for
// memory one key at a time would be half the cost of a decision. It changes no
// answer. Ledger thread only.
class Lookahead {
 public:
  explicit Lookahead(Ledger& ledger) : ledger_(ledger) {}

  // Call it before deciding item `next` of `count`. At the start of each group
  // it calls `foresee(i)` for the group's items, to add what they will use.
  template <typename Foresee>
  void Before(size_t next, size_t count, Foresee foresee) {
    if (next % kGroup != 0 || next + 1 == count) return;
    for (size_t i = next; i < count && i < next + kGroup; ++i) foresee(i);
    Flush();
  }

  // The text must last until Before returns.
  void AddKey(std::string_view key) {
    keys_[size_++] = key;
    if (size_ == kGroup) Flush();
  }
  // Where the next key can be built, if nothing else holds its text.
  std::string& scratch() { return scratch_[size_]; }
  void AddId(Ledger::Method method, std::string_view key, std::string_view id) {
    if (!id.empty()) ledger_.PrefetchId(method, key, id);
  }

 private:
  static constexpr size_t kGroup = LedgerState::kPrefetchGroup;

  void Flush() {
    ledger_.state().Prefetch({keys_.data(), size_});
    size_ = 0;
  }

  Ledger& ledger_;
  std::array<std::string_view, kGroup> keys_;
  std::array<std::string, kGroup> scratch_;
  size_t size_ = 0;
};

}  // namespace tokenbudget

#endif  // SERVER_QUEUE_LOOKAHEAD_H_

#ifndef TOKENBUDGET_INTERNAL_KEY_TABLE_H_
#define TOKENBUDGET_INTERNAL_KEY_TABLE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/hash/hash.h"
#include "tokenbudget/internal/absl_view.h"
#include "tokenbudget/internal/compact_string.h"
#include "tokenbudget/internal/hash_index.h"
#include "tokenbudget/internal/prefetch.h"
#include "tokenbudget/internal/slab.h"

namespace tokenbudget::internal {

// How a key is passed: string keys need no std::string.
template <typename Key>
using KeyView = std::conditional_t<std::is_same_v<Key, std::string>,
                                   std::string_view, const Key&>;

// A hash map in which no operation takes time in proportion to the size, values
// never move, and a scan can stop and resume. Keys need == and either
// absl::Hash or std::hash. String keys are stored as `Text`, a CompactString.
// Not thread-safe, not even its const methods.
template <typename Key, typename Value, typename Text = CompactString<16>>
class KeyTable {
 public:
  size_t size() const { return entries_.size(); }
  // With the text of string keys, but nothing else that entries allocate.
  size_t bytes() const {
    return size() * sizeof(Entry) + text_bytes_ + index_.bytes();
  }

  // The key's slot, or kNoSlot.
  SlotId Find(KeyView<Key> key) const {
    // Calls often come in runs on one key, which then need no hashing.
    return in_run_ && entries_[last_].key == key ? last_ : Search(key);
  }

  // Starts loading the entries of up to kPrefetchGroup keys, so that their
  // cache misses overlap. Each of `passes` is then called with the values that
  // the keys probably have.
  static constexpr size_t kPrefetchGroup = 32;
  template <typename... Pass>
  void Prefetch(std::span<const std::string_view> keys, Pass... passes) const {
    std::array<uint32_t, kPrefetchGroup> found;  // Hashes, and then slots.
    for (size_t i = 0; i < keys.size(); ++i)
      index_.Prefetch(found[i] = Hash(keys[i]));
    for (size_t i = 0; i < keys.size(); ++i) {
      found[i] = index_.Find(found[i], [](SlotId /*slot*/) { return true; });
      if (found[i] == kNoSlot) continue;
      PrefetchLine(&entries_[found[i]].key);
      PrefetchLine(&entries_[found[i]].value);
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      if (found[i] != kNoSlot && keys[i].size() > Text::kMostInline) {
        PrefetchLine(key(found[i]).data());
      }
    }
    const auto run = [&](auto pass) {
      for (size_t i = 0; i < keys.size(); ++i) {
        if (found[i] != kNoSlot) pass(entries_[found[i]].value);
      }
    };
    (run(passes), ...);
  }

  // Starts loading what it takes to find that a key is absent, and to add it.
  void PrefetchAbsent(KeyView<Key> key) const { index_.Prefetch(Hash(key)); }

  // The key must be absent.
  SlotId Insert(KeyView<Key> key) {
    const SlotId slot = entries_.Emplace(key);
    absl::Cleanup undo = [&] { entries_.Erase(slot); };  // If the index throws.
    index_.Insert(Hash(key), slot);
    std::move(undo).Cancel();
    text_bytes_ += TextBytes(slot);
    return slot;
  }

  void Erase(SlotId slot) {
    in_run_ = false;
    index_.Erase(Hash(entries_[slot].key), slot);
    text_bytes_ -= TextBytes(slot);
    entries_.Erase(slot);
  }

  KeyView<Key> key(SlotId slot) const { return entries_[slot].key; }
  Value& operator[](SlotId slot) { return entries_[slot].value; }
  const Value& operator[](SlotId slot) const { return entries_[slot].value; }

  // As in Slab.
  SlotId Next(SlotId slot) const { return entries_.Next(slot); }
  template <typename Visit>
  void Sweep(size_t count, Visit visit) {
    entries_.Sweep(count, visit);
  }

 private:
  static constexpr bool kIsText = std::is_same_v<Key, std::string>;

  struct Entry {
    explicit Entry(KeyView<Key> view) : key(view) {}
    std::conditional_t<kIsText, Text, Key> key;
    Value value{};
  };

  SlotId Search(KeyView<Key> key) const {
    const SlotId slot = index_.Find(
        Hash(key), [&](SlotId id) { return entries_[id].key == key; });
    in_run_ = slot == last_ && slot != kNoSlot;
    last_ = slot;
    return slot;
  }

  size_t TextBytes(SlotId slot) const {
    if constexpr (kIsText) return entries_[slot].key.heap_bytes();
    return 0;
  }

  static uint32_t Hash(KeyView<Key> key) {
    if constexpr (kIsText) {
      return static_cast<uint32_t>(absl::HashOf(AbslView(key)));
    } else {
      return static_cast<uint32_t>(absl::HashOf(key));
    }
  }

  Slab<Entry> entries_;
  HashIndex index_;
  size_t text_bytes_ = 0;
  mutable SlotId last_ = kNoSlot;
  mutable bool in_run_ = false;
};

}  // namespace tokenbudget::internal

#endif  // TOKENBUDGET_INTERNAL_KEY_TABLE_H_

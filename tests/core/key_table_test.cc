#include "tokenbudget/internal/key_table.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <string>
#include <unordered_map>

namespace tokenbudget::internal {
namespace {

TEST(KeyTableTest, MatchesAStandardMapThroughGrowthChurnAndShrinking) {
  constexpr uint64_t kSeed = 1;
  SCOPED_TRACE(testing::Message() << "seed " << kSeed);
  std::mt19937_64 random(kSeed);
  KeyTable<uint64_t, uint64_t> table;
  std::unordered_map<uint64_t, SlotId> slots;
  for (const uint64_t erase_percent : {10, 50, 100}) {
    for (int i = 0; i < 100'000; ++i) {
      const uint64_t key = random() % 30'000;
      const SlotId slot = table.Find(key);
      ASSERT_EQ(slot, slots.contains(key) ? slots[key] : kNoSlot);
      const bool erase = random() % 100 < erase_percent;
      if (slot == kNoSlot && !erase) {
        table[slots[key] = table.Insert(key)] = ~key;
      } else if (slot != kNoSlot && erase) {
        ASSERT_EQ(table.Find(key), slot);  // Begins a run on this key.
        ASSERT_EQ(table[slot], ~key);
        table.Erase(slot);
        slots.erase(key);
        ASSERT_EQ(table.Find(key), kNoSlot);
      }
    }
    size_t scanned = 0;
    for (SlotId slot = table.Next(0); slot != kNoSlot;
         slot = table.Next(slot + 1)) {
      ASSERT_EQ(slots.at(table.key(slot)), slot);
      ++scanned;
    }
    EXPECT_EQ(scanned, slots.size());
  }
}

TEST(KeyTableTest, KeepsTextOfEveryLengthAndCountsItsMemory) {
  KeyTable<std::string, int> table;
  const size_t empty_bytes = table.bytes();
  std::string key;
  size_t text_bytes = 0;
  for (; key.size() < 300; key.push_back(static_cast<char>(key.size()))) {
    ASSERT_EQ(table.Find(key), kNoSlot);
    ASSERT_EQ(table.key(table.Insert(key)), key);
    text_bytes += key.size();
  }
  EXPECT_GT(table.bytes(), empty_bytes + text_bytes);
  while (!key.empty()) {
    key.pop_back();
    ASSERT_EQ(table.Find(key), key.size());
    table.Erase(table.Find(key));
  }
  EXPECT_EQ(table.bytes(), empty_bytes);
}

TEST(KeyTableTest, ChurnAtAConstantSizeTakesNoMoreMemory) {
  KeyTable<int, int> table;
  for (int i = 0; i < 10'000; ++i) table.Insert(i);
  const size_t bytes = table.bytes();
  for (int i = 0; i < 200'000; ++i) {
    table.Erase(table.Find(i));
    ASSERT_LT(table.Insert(i + 10'000), 10'240);
  }
  EXPECT_EQ(table.bytes(), bytes);
}

}  // namespace
}  // namespace tokenbudget::internal

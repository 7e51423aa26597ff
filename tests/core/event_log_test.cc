#include "tokenbudget/internal/event_log.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <random>

namespace tokenbudget::internal {
namespace {

Time At(int64_t nanos) { return Time(Duration(nanos)); }

// The ledger's model test stays below the length at which blocks form groups.
TEST(EventLogTest, KeepsSumsAndWaitsRightWhenEventsOfALongLogShrink) {
  constexpr uint64_t kSeed = 1;
  SCOPED_TRACE(testing::Message() << "seed " << kSeed);
  std::mt19937_64 random(kSeed);
  EventLog log;
  std::deque<Event> events;
  for (int64_t now = 1; now <= 60'000; ++now) {
    log.Expire(At(now - 20'000));
    if (events.size() == 20'000) events.pop_front();
    events.push_back({At(now),
                      {static_cast<int64_t>(random() % 9),
                       static_cast<int64_t>(random() % 2)}});
    log.Push(events.back());
    Event& shrunk = events[random() % events.size()];
    log.Reduce(shrunk.time, shrunk.usage.tokens / 2, /*hint=*/random());
    shrunk.usage.tokens -= shrunk.usage.tokens / 2;
    if (now % 499 != 0) continue;

    const Meter meter = now % 2 == 0 ? Meter::kTokens : Meter::kRequests;
    const size_t first = random() % events.size();
    const size_t last = first + random() % (events.size() - first);
    const Time cutoff = events[first].time - Duration(1);
    int64_t sum = 0;
    for (size_t i = first; i < events.size(); ++i) {
      sum += events[i].usage.on(meter);
      if (i == last && events[i].usage.on(meter) > 0) {
        ASSERT_EQ(log.Freeing(cutoff, meter, sum, 0), events[i].time);
      }
    }
    ASSERT_EQ(log.Since(cutoff, meter, 0), sum);
  }
}

TEST(EventLogTest, ReturnsEventsOfEverySizeAndSpacingAsTheyWerePushed) {
  for (uint64_t seed = 1; seed <= 400; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random(seed);
    // Mostly of one magnitude, and now and then of any.
    const auto draw = [&](uint64_t usual_bits, uint64_t most_bits) {
      const uint64_t bits = random() % 50 == 0 ? random() : usual_bits;
      return static_cast<int64_t>(random() >> (63 - bits % most_bits));
    };
    const size_t length = size_t{1} << seed % 9;
    EventLog log;
    std::deque<Event> events;
    Time now = Time::min() + Duration(1);
    for (int i = 0; i < 600; ++i) {
      now += Duration(1 + draw(seed / 9, 54));
      if (events.size() == length) {
        log.Expire(events.front().time);
        events.pop_front();
      }
      const int64_t room = INT64_MAX - log.Held(Meter::kTokens);
      events.push_back({now,
                        {std::min(draw(seed, 63), room),
                         random() % 100 < seed % 4 ? 0 : 1}});
      log.Push(events.back());
      Event& shrunk = events[random() % events.size()];
      log.Reduce(shrunk.time, shrunk.usage.tokens / 4, /*hint=*/0);
      shrunk.usage.tokens -= shrunk.usage.tokens / 4;

      std::deque<Event> stored;
      log.ForEach([&](Event event, bool) { stored.push_back(event); });
      ASSERT_EQ(stored, events);
    }
  }
}

TEST(EventLogTest, MergingEventsOfEverySizeLosesNothingAndHastensNothing) {
  size_t merged = 0;
  for (uint64_t seed = 1; seed <= 200; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random(seed);
    const Duration step(int64_t{4} << seed % 30);
    EventLog log;
    std::deque<Event> events;
    Time now;
    for (int i = 0; i < 400; ++i) {
      now +=
          Duration(random() % 8 == 0 ? 0 : 1 + random() % (step.count() / 2));
      events.push_back({now,
                        {static_cast<int64_t>(random() >> (10 + random() % 54)),
                         random() % 9 == 0 ? 0 : 1}});
      log.Push(events.back());
      log.Merge(now - Duration(1), step);
    }
    merged += events.size() - log.footprint().events;
    // At each step's start, both hold the same.
    for (const Event& from : events) {
      const Time cutoff = StepStart(from.time, step);
      Usage later;
      for (const Event& event : events) {
        if (event.time > cutoff) later += event.usage;
      }
      ASSERT_EQ(log.Since(cutoff, Meter::kTokens, 0), later.tokens);
      ASSERT_EQ(log.Since(cutoff, Meter::kRequests, 0), later.requests);
    }
  }
  EXPECT_GT(merged, 200 * 200);
}

TEST(EventLogTest, AMassExpiryCountsAtOnceAndFreesMemoryBitByBit) {
  EventLog log;
  for (int64_t i = 1; i <= 200'000; ++i) log.Push({At(i), {1, 1}});
  const size_t bytes = log.footprint().heap_bytes;
  EXPECT_LE(bytes, 6 * 200'000);
  log.Expire(At(200'000));
  EXPECT_TRUE(log.empty());
  EXPECT_EQ(log.Held(Meter::kTokens), 0);
  EXPECT_GT(log.footprint().heap_bytes, bytes - 8'000);
  while (log.has_memory_to_free()) log.Expire(At(200'000));
  EXPECT_EQ(log.footprint().heap_bytes, 0);
}

}  // namespace
}  // namespace tokenbudget::internal

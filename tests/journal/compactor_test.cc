#include "server/journal/files/compactor.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstdint>

#include "core/ledger/ledger.h"
#include "tests/journal/stepped_host.h"
#include "tests/support/must.h"
#include "tests/support/temp_dir.h"

namespace tokenbudget::journal {
namespace {

using namespace std::chrono_literals;

TEST(CompactorTest, GoesOnCompactingAndLosesNothingWhileTheLogOutpacesIt) {
  const TempDir dir;
  SteppedHost host;
  const JournalOptions options = {.directory = dir.path(), .sync_interval = 1h};
  const auto policies = Must(PolicySet::Single(INT64_MAX, 1min));
  const Charge charge = {"key", 1};
  Decision decision;
  int64_t spent = 0;
  {
    Ledger ledger;
    const auto store = Must(Store::Open(options, ledger.state(), host));
    ledger.SetPolicies(policies, store->recorder().Now());
    std::atomic<int> compactions = 0;
    Compactor compactor(*store, /*log_limit=*/1, [&](const absl::Status& s) {
      EXPECT_TRUE(s.ok()) << s;
      ++compactions;
    });
    const auto deadline = std::chrono::steady_clock::now() + 2min;
    while (compactions < 5) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      Must(ledger.Spend({{&charge, 1}}, store->recorder().Now(), decision));
      ++spent;
      store->recorder().EndGroup();
      Must(store->log().Commit());
      compactor.Poll(host.SinceBoot());
    }
  }
  Ledger ledger;
  const auto store = Must(Store::Open(options, ledger.state(), host));
  ledger.SetPolicies(policies, store->recorder().Now());
  Must(ledger.Remaining(charge, store->recorder().Now(), decision));
  EXPECT_EQ(decision.remaining, INT64_MAX - spent);
}

}  // namespace
}  // namespace tokenbudget::journal

// Commits, failures of the disk, and the folder.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <string>

#include "tests/journal/store_fixture.h"

namespace tokenbudget::journal {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Fault = FaultyDisk::Fault;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

using StoreTest = StoreFixture;

TEST_F(StoreTest, CommitsManyGroupsWithOneSync) {
  Must(Restart());
  const int syncs = disk_.syncs();
  for (int i = 0; i < 100; ++i) {
    Run({.parts = {{"a", 1}}});
    store_->recorder().EndGroup();
  }
  EXPECT_EQ(disk_.syncs(), syncs);
  Must(Commit());
  EXPECT_EQ(disk_.syncs(), syncs + 1);
  Kill();
  disk_.LosePower();
  Must(Restart());
  EXPECT_EQ(Used("a"), 100);
}

TEST_F(StoreTest, LeavesOutAGroupThatHasNotEnded) {
  Must(Restart());
  Run({.parts = {{"a", 1}}});
  store_->recorder().EndGroup();
  Run({.parts = {{"a", 10}}});
  Must(store_->Close());
  Must(Restart());
  EXPECT_EQ(Used("a"), 1);
}

TEST_F(StoreTest, DoesNoIoForDenialsAndReads) {
  Must(Restart());
  Must(Spend("a", 1000));
  const int calls = disk_.calls();
  host_.Advance(10s);
  EXPECT_FALSE(Run({.parts = {{"a", 1}}, .request_id = "x"}).accepted);
  EXPECT_EQ(Used("a"), 1000);
  Must(Commit());
  EXPECT_EQ(disk_.calls(), calls);
}

TEST_F(StoreTest, StopsWritingOnceEverythingHasExpired) {
  for (const auto interval : {std::optional<Duration>(), {3s}}) {
    options_.sync_interval = interval;
    Must(Restart());
    Must(Spend("a", 1));
    for (int i = 0; i < 70; ++i) Idle(1s);
    const int calls = disk_.calls();
    for (int i = 0; i < 70; ++i) Idle(1s);
    EXPECT_EQ(disk_.calls(), calls);
  }
}

TEST_F(StoreTest, ASnapshotLeavesOutWhatExpiredSinceTheLastWrite) {
  Must(Restart());
  Must(Spend("expired", 1));
  Idle(59'500ms);
  Idle(500ms);
  Compact();
  EXPECT_THAT(dir_.Read(kSnapshot2), testing::Not(HasSubstr("expired")));
}

TEST_F(StoreTest, AcknowledgesNothingAfterAFailedSync) {
  Must(Restart());
  Must(Spend("a", 1));
  disk_.Arm(Fault::kFailedSync);
  const absl::Status failure = Spend("a", 2);
  EXPECT_THAT(failure.ToString(), AllOf(HasSubstr("sync"), HasSubstr(kLog1)));

  disk_.Disarm();
  const int calls = disk_.calls();
  EXPECT_EQ(Commit(), failure);
  EXPECT_EQ(Spend("a", 4), failure);
  EXPECT_EQ(store_->Close(), failure);
  EXPECT_EQ(disk_.calls(), calls);
}

TEST_F(StoreTest, MakesDurableWhatAFailedSyncLeftInTheCache) {
  Must(Restart());
  for (int round = 1; round <= 20; ++round) {
    disk_.Arm(Fault::kFailedSync);
    ASSERT_FALSE(Spend("a", 1).ok());
    Must(Restart());
    Must(Spend("b", 1));
    Kill();
    disk_.LosePower();
    Must(Restart());
    ASSERT_EQ(Used("b"), round);
  }
}

TEST_F(StoreTest, KeepsWhatItAcknowledgedBeforeTheDiskFilled) {
  Must(Restart());
  disk_.Arm(Fault::kFull);
  int64_t acknowledged = 0;
  absl::Status status;
  while ((status = Spend("a", 1)).ok()) ASSERT_LT(++acknowledged, 900);
  EXPECT_THAT(status.ToString(),
              AllOf(HasSubstr("No space"), HasSubstr(kLog1)));
  disk_.Disarm();
  Must(Restart());
  EXPECT_THAT(Used("a"), testing::AnyOf(acknowledged, acknowledged + 1));
}

TEST_F(StoreTest, GoesOnAfterASnapshotFindsTheDiskFull) {
  Must(Restart());
  Must(Spend("a", 1));
  const Seal seal = Must(store_->SealLog());
  disk_.Arm(Fault::kFull);
  EXPECT_FALSE(store_->Compact(seal).ok());
  EXPECT_THAT(ReadFiles(), ElementsAre(Key(kLog1), Key(kLog2)));
  disk_.Disarm();
  Must(Spend("a", 2));
  Compact();
  EXPECT_THAT(ReadFiles(), ElementsAre(Key(kLog3), Key("snapshot-0000000003")));
  Must(Restart());
  EXPECT_EQ(Used("a"), 3);
}

TEST_F(StoreTest, ACompactionCanBeCancelledAtEachStepAndLosesNothing) {
  Must(Restart());
  for (int i = 0; i < 100; ++i) Must(Spend(std::to_string(i), 1));
  const Seal seal = Must(store_->SealLog());
  int steps = 0;
  for (;; ++steps) {
    int left = steps;
    const absl::Status status =
        store_->Compact(seal, [&] { return left-- > 0; });
    if (status.ok()) break;
    ASSERT_TRUE(absl::IsCancelled(status)) << status;
    ASSERT_THAT(ReadFiles(), ElementsAre(Key(kLog1), Key(kLog2)));
  }
  EXPECT_GT(steps, 6);  // Some in the replay, and some in the snapshot.
  Must(Restart());
  EXPECT_EQ(Used("99"), 1);
}

TEST_F(StoreTest, DoesNotCompactASegmentThatLostItsEnd) {
  Must(Restart());
  Must(Spend("a", 1));
  const uint64_t end = store_->log().frame_bytes();
  const Seal seal = Must(store_->SealLog());
  fs::resize_file(dir_.path(kLog1), end);
  EXPECT_THAT(store_->Compact(seal).ToString(), HasSubstr(kLog1));
  EXPECT_THAT(ReadFiles(), ElementsAre(Key(kLog1), Key(kLog2)));
}

TEST_F(StoreTest, WithAnIntervalLosesNothingToAKillAndSyncsOnTime) {
  options_.sync_interval = 100ms;
  Must(Restart());
  const int syncs = disk_.syncs();
  Must(Spend("a", 1));
  Idle(99ms);
  EXPECT_EQ(disk_.syncs(), syncs);
  Must(Restart());
  EXPECT_EQ(Used("a"), 1);

  Must(Spend("a", 2));
  Idle(100ms);
  disk_.Arm(Fault::kFailedSync);
  Must(Spend("b", 1));
  host_.Advance(100ms);
  EXPECT_FALSE(store_->log().Tick().ok());
  EXPECT_FALSE(Commit().ok());
  Kill();
  disk_.LosePower();
  Must(Restart());
  EXPECT_EQ(Used("a"), 3);
}

TEST_F(StoreTest, WithAnIntervalCommitsDuringASyncUntilItIsOverdue) {
  options_.sync_interval = 100ms;
  Must(Restart());
  std::future<absl::Status> late;
  disk_.DuringNextSync([&] {
    Must(Spend("a", 1));
    host_.Advance(100ms);
    Run({.parts = {{"a", 1}}});
    store_->recorder().EndGroup();
    late =
        std::async(std::launch::async, [&] { return store_->log().Commit(); });
    EXPECT_EQ(late.wait_for(50ms), std::future_status::timeout);
  });
  host_.Advance(100ms);
  Must(store_->log().Tick());
  Must(late.get());
}

TEST_F(StoreTest, RefusesASecondServer) {
  Must(Restart());
  LedgerState second;
  EXPECT_THAT(Store::Open(options_, second, host_).status().ToString(),
              HasSubstr(dir_.path() + " is in use by another budgetd"));
  Kill();
  EXPECT_TRUE(Store::Open(options_, second, host_).ok());
}

TEST_F(StoreTest, CreatesItsFolderAndFilesForItsOwnerAlone) {
  options_.directory = dir_.path("state/data/");
  Must(Restart());
  Compact();
  int entries = 0;
  for (const auto& entry : fs::recursive_directory_iterator(dir_.path())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all,
              fs::perms::none)
        << entry;
    ++entries;
  }
  EXPECT_EQ(entries, 5);
}

TEST_F(StoreTest, ClosesAnOpenFolderUnlessItHasOtherUses) {
  fs::permissions(dir_.path(), fs::perms::all);
  Must(Restart());
  EXPECT_EQ(fs::status(dir_.path()).permissions(), fs::perms::owner_all);

  fs::permissions(dir_.path(), fs::perms::all);
  dir_.Write("log-1", "someone's");
  dir_.Write("notes.tmp", "someone's");
  Must(Restart());
  Compact();
  EXPECT_EQ(fs::status(dir_.path()).permissions(), fs::perms::all);
  EXPECT_THAT(ReadFiles(), ElementsAre(Key(kLog2), Key("log-1"),
                                       Key("notes.tmp"), Key(kSnapshot2)));
}

TEST_F(StoreTest, NamesAFolderThatCannotBeOne) {
  options_.directory = dir_.Write("file", "");
  EXPECT_THAT(Restart().ToString(), HasSubstr("file: Not a directory"));
}

}  // namespace
}  // namespace tokenbudget::journal

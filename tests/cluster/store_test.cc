// A partition's journal in etcd, with no server.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <fstream>
#include <memory>
#include <optional>

#include "absl/strings/escaping.h"
#include "core/ledger/ledger.h"
#include "server/cluster/ownership/stopwatch.h"
#include "server/cluster/store/etcd_journal.h"
#include "server/cluster/store/layout.h"
#include "server/cluster/store/snapshot.h"
#include "tests/support/etcd_cluster.h"
#include "tests/support/must.h"
#include "tests/support/stepped_clock.h"

namespace tokenbudget::cluster {
namespace {

class StoreTest : public testing::Test {
 protected:
  // Owns partition 0, with a limit of 100 a minute.
  struct Owner {
    explicit Owner(StoreTest& test)
        : fence{test.store_, 0, test.Put(test.keys_.Owner(0), "me")},
          replica(test.store_, 0, ledger.state()),
          stopwatch(test.clock_, fence.ownership) {
      Must(replica.CatchUp({}));
      stopwatch.Note(replica.replay().mark());
      Must(replica.replay().Finish());
      journal.emplace(fence, replica, ledger.state(), stopwatch,
                      stopwatch.Resume());
      ledger.SetPolicies(Must(PolicySet::Single(100, std::chrono::minutes(1))),
                         journal->clock().Now());
      Must(Commit());
    }
    // Returns what remains. It does not commit.
    int64_t Spend(const std::string& key, int64_t tokens) {
      const Charge charge = {key, tokens};
      Decision decision;
      Must(ledger.Spend({{&charge, 1}}, journal->clock().Now(), decision));
      return decision.remaining;
    }
    absl::Status Commit() {
      journal->EndGroup();
      return journal->Commit();
    }

    Fence fence;
    Ledger ledger;
    Replica replica;
    Stopwatch stopwatch;
    std::optional<EtcdJournal> journal;
  };

  // Returns the revision.
  int64_t Put(const std::string& key, const std::string& value) {
    return Must(Txn().Put(key, value).Commit(*client_)).header().revision();
  }
  std::string Get(const std::string& key) {
    return Must(Txn().Get(key).Commit(*client_))
        .responses(0)
        .response_range()
        .kvs(0)
        .value();
  }
  absl::Status Load() {
    LedgerState state;
    return Replica(store_, 0, state).CatchUp({});
  }

  EtcdCluster etcd_;
  const std::unique_ptr<etcd::Client> client_ =
      Must(etcd::Client::Create(etcd_.options()));
  const Keyspace keys_{"/tokenbudget"};
  const Store store_{*client_, keys_};
  SteppedClock clock_;
};

TEST_F(StoreTest, AFormerOwnerCanNeitherWriteNorConfirmARead) {
  for (const int64_t tokens : {0, 5}) {
    Owner former(*this);
    Put(keys_.Owner(0), "another, which has yet to write");
    former.Spend("k", tokens);
    EXPECT_TRUE(absl::IsAborted(former.Commit()));
    EXPECT_TRUE(absl::IsAborted(Compact(former.fence, Time(), {}).status()));
  }
  EXPECT_EQ(Owner(*this).Spend("k", 0), 100);
}

TEST_F(StoreTest, AnOwnerCannotWriteAfterAHeadThatItDoesNotKnow) {
  Owner owner(*this);
  Put(keys_.Head(0), Get(keys_.Head(0)));
  owner.Spend("k", 1);
  EXPECT_TRUE(absl::IsAborted(owner.Commit()));
}

TEST_F(StoreTest, AGroupWhoseLastEntryIsNotCommittedCountsForNothing) {
  LedgerState state;
  Replica standby(store_, 0, state);
  Owner first(*this);
  Must(standby.CatchUp({}));
  // What the owner leaves if it dies before the last transaction.
  const std::string head = Get(keys_.Head(0));
  for (int i = 0; i < 1000; ++i) {
    first.Spend(std::string(1000, 'k') + std::to_string(i), 1);
  }
  Must(first.Commit());
  ASSERT_GT(first.journal->position(), standby.cursor().position() + 2);
  Put(keys_.Head(0), head);

  Owner second(*this);
  EXPECT_EQ(second.ledger.state().stats().events, 0);
  second.Spend("k", 1);
  Must(second.Commit());
  Must(standby.CatchUp({}));
  EXPECT_EQ(state.stats().events, 1);
}

TEST_F(StoreTest, AStandbyFollowsByWatchAndOutlivesEtcdsCompaction) {
  Owner owner(*this);
  LedgerState state;
  Replica standby(store_, 0, state);
  Must(standby.CatchUp({}));
  const auto spend = [&] {
    owner.Spend("k", 1);
    Must(owner.Commit());
  };
  spend();
  std::stop_source stop;
  EXPECT_TRUE(absl::IsCancelled(
      standby.Follow(stop.get_token(), [&] { stop.request_stop(); })));
  EXPECT_EQ(state.stats().events, 1);

  Must(standby.CatchUp({}));
  spend();
  spend();
  Must(client_->Compact(Put("/other", "")));
  EXPECT_TRUE(absl::IsOutOfRange(standby.Follow({}, [] {})));
  Must(standby.CatchUp({}));
  EXPECT_EQ(state.stats().events, 3);
}

TEST_F(StoreTest, AStandbyThatFallsBehindASnapshotStartsOver) {
  Owner owner(*this);
  LedgerState state;
  Replica standby(store_, 0, state);
  Must(standby.CatchUp({}));
  for (int i = 0; i < 300; ++i) {
    owner.Spend("k" + std::to_string(i % 10), 1);
    Must(owner.Commit());
  }
  Must(Compact(owner.fence, Time(), {}));
  owner.Spend("k0", 1);
  Must(owner.Commit());
  EXPECT_FALSE(standby.CatchUp({}).ok());
  EXPECT_TRUE(standby.spoiled());
  EXPECT_EQ(Owner(*this).Spend("k0", 0), 69);
}

TEST_F(StoreTest, AnAlteredOrMissingEntryIsNeverServed) {
  Owner owner(*this);
  owner.Spend("key", 1);
  Must(owner.Commit());
  const std::string key =
      Keyspace::Item(keys_.Log(0), owner.journal->position());
  std::string entry = Get(key);
  Must(Load());
  entry.replace(entry.find("key"), 3, "kez");
  Put(key, entry);
  EXPECT_TRUE(absl::IsDataLoss(Load()));
  Must(Txn().Delete(key).Commit(*client_));
  EXPECT_THAT(Load().ToString(), testing::HasSubstr(key));
}

TEST_F(StoreTest, ANewerFormatIsRefused) {
  node::Layout layout = NewLayout(1, {});
  layout.set_format(layout.format() + 1);
  Put(keys_.Layout(), layout.SerializeAsString());
  EXPECT_TRUE(absl::IsFailedPrecondition(
      AgreeOnLayout(store_, NewLayout(1, {})).status()));
}

// Each line of the sample is a key and its value in Base64. It has a snapshot
// with 7 on `a`, then 30 s later an entry with 5 on `b`, and a mark 1 s on.
TEST_F(StoreTest, Format1Opens) {
  std::ifstream sample(TOKENBUDGET_SAMPLES "/format1.txt");
  for (std::string key, text, value; sample >> key >> text;) {
    ASSERT_TRUE(absl::Base64Unescape(text, &value));
    Put(key, value);
  }
  EXPECT_EQ(Must(AgreeOnLayout(store_, NewLayout(2, {}))).value.pinned(0),
            "api/");
  Owner owner(*this);
  EXPECT_EQ(owner.Spend("a", 0), 93);
  clock_.Advance(std::chrono::seconds(29));
  EXPECT_EQ(owner.Spend("a", 0), 100);
  EXPECT_EQ(owner.Spend("b", 0), 95);
}

}  // namespace
}  // namespace tokenbudget::cluster

// Each call against one healthy member.

#include "server/etcd/endpoints.h"
#include "tests/etcd/support.h"

namespace tokenbudget::etcd {
namespace {

using enum absl::StatusCode;
using ::testing::ElementsAre;

absl::StatusOr<Endpoints> Typed(std::vector<std::string> endpoints) {
  Options options;
  options.endpoints = std::move(endpoints);
  return ParseEndpoints(options);
}

TEST(EtcdEndpoints, AreReadAsPeopleTypeThem) {
  const Endpoints plain = Must(Typed({" HTTP://Etcd-0.etcd:2379/ , etcd-1,",
                                      "[::1];10.0.0.1:99 etcd-1:2379"}));
  EXPECT_THAT(plain.addresses, ElementsAre("etcd-0.etcd:2379", "etcd-1:2379",
                                           "[::1]:2379", "10.0.0.1:99"));
  EXPECT_FALSE(plain.tls);
  EXPECT_TRUE(Must(Typed({"a", "https://b"})).tls);
}

TEST(EtcdEndpoints, MistakesAreNamed) {
  for (const auto& [typed, cause] : {std::pair(" , ", "no endpoint"),
                                     {"a:0", "\"a:0\""},
                                     {"a:65536", "\"a:65536\""},
                                     {"::1", "[IPV6]"},
                                     {"http://a/v3", "\"http://a/v3\""},
                                     {"a\x1b", "\"a\\x1b\""},
                                     {"http://a,https://b", "cannot go with"},
                                     {"http://me:secret@a", "password"}}) {
    const absl::Status status = Typed({typed}).status();
    EXPECT_THAT(status, FailsWith(kInvalidArgument, cause));
    EXPECT_THAT(status, testing::Not(FailsWith(kInvalidArgument, "secret")));
  }
}

class EtcdClient : public testing::Test {
 protected:
  pb::TxnResponse Txn(const std::string& text) {
    return Must(client_->Txn(Parse<pb::TxnRequest>(text)));
  }
  absl::StatusOr<pb::RangeResponse> Range(const std::string& more) {
    return client_->Range(
        Parse<pb::RangeRequest>("key: 'k/' range_end: 'k0' " + more));
  }

  EtcdCluster etcd_;
  std::unique_ptr<Client> client_ = Connect(etcd_.options());
};

TEST_F(EtcdClient, EachKindOfComparisonChoosesTheBranch) {
  const int64_t lease = Must(client_->GrantLease(std::chrono::hours(1)));
  const int64_t created = Must(Put(*client_, "k/a")).header().revision();
  Must(Put(*client_, "k/a", "7", lease));
  for (const auto& [field, actual] :
       {std::pair<const char*, int64_t>("VERSION version", 2),
        {"CREATE create_revision", created},
        {"MOD mod_revision", created + 1},
        {"LEASE lease", lease}}) {
    for (const auto& [result, offset] :
         {std::pair("EQUAL", 0), {"GREATER", -1}, {"LESS", 1}}) {
      for (const int tried : {-1, 0, 1}) {
        const std::string text =
            absl::StrCat("compare {key: 'k/a' result: ", result,
                         " target: ", field, ": ", actual + tried, "}");
        EXPECT_EQ(Txn(text).succeeded(), tried == offset) << text;
      }
    }
  }
  const pb::TxnResponse refused = Txn(R"(
      compare {key: 'k/a' result: NOT_EQUAL target: VALUE value: '7'}
      success {request_put {key: 'k/b'}}
      failure {request_range {key: 'k/a'}}
      failure {request_delete_range {key: 'k/' range_end: 'k0'}})");
  EXPECT_EQ(refused.responses(0).response_range().kvs(0).lease(), lease);
  EXPECT_EQ(refused.responses(1).response_delete_range().deleted(), 1);
}

TEST_F(EtcdClient, RangesArePagedAndReadAtARevisionUntilItIsCompacted) {
  const int64_t first = Must(Put(*client_, "k/b", "2")).header().revision();
  Must(Put(*client_, "k/a", "1"));
  const pb::RangeResponse page = Must(Range("limit: 1"));
  ASSERT_EQ(page.kvs_size(), 1);
  EXPECT_EQ(page.kvs(0).value(), "1");
  EXPECT_TRUE(page.more());
  EXPECT_EQ(Must(Range("keys_only: true")).kvs(1).value(), "");
  const pb::RangeResponse counted = Must(Range("count_only: true"));
  EXPECT_EQ(counted.count(), 2);
  EXPECT_EQ(counted.kvs_size(), 0);

  const std::string then = absl::StrCat("revision: ", first);
  EXPECT_EQ(Must(Range(then)).count(), 1);
  Must(client_->Compact(first + 1));
  Must(client_->Compact(first));
  EXPECT_THAT(Range(then).status(), FailsWith(kOutOfRange, "compacted"));
  EXPECT_THAT(FirstEvent(*client_, From(first)),
              FailsWith(kOutOfRange, "compacted"));
  EXPECT_THAT(client_->Compact(first + 9), FailsWith(kOutOfRange, "future"));
}

TEST_F(EtcdClient, RepliesMayBeLargeButRequestsMayNot) {
  constexpr size_t kMiB = 1 << 20;
  for (int i = 0; i < 6; ++i) {
    Must(Put(*client_, absl::StrCat("k/", i), std::string(kMiB, 'x')));
  }
  EXPECT_GT(Must(Range("")).ByteSizeLong(), 6 * kMiB);
  EXPECT_EQ(Watching(*client_, From(1)).Keys(6).size(), 6);
  for (const size_t size : {kMiB * 7 / 4, kMiB * 3}) {
    EXPECT_THAT(Put(*client_, "k/big", std::string(size, 'x')).status(),
                FailsWith(kInvalidArgument, "large"));
  }
}

TEST_F(EtcdClient, AKeyGoesWithItsLease) {
  const int64_t kept = Must(client_->GrantLease(std::chrono::hours(1)));
  const int64_t lapsing = Must(client_->GrantLease(std::chrono::seconds(4)));
  Must(Put(*client_, "k/lapsing", "", lapsing));
  Must(Put(*client_, "k/kept", "", kept));
  pb::WatchCreateRequest deletions = From(1);
  deletions.add_filters(pb::WatchCreateRequest::NOPUT);
  Watching watching(*client_, deletions);
  EXPECT_THAT(watching.Keys(1), ElementsAre("-k/lapsing"));
  EXPECT_THAT(client_->KeepAlive(lapsing, kPatient),
              FailsWith(kNotFound, "expired"));
  Must(client_->KeepAlive(kept, kPatient));
  Must(client_->Revoke(kept));
  Must(client_->Revoke(kept));
  EXPECT_THAT(watching.Keys(2), ElementsAre("-k/lapsing", "-k/kept"));
}

TEST_F(EtcdClient, AWatchEndsWhenIdleStoppedOrRefusedByItsVisitor) {
  Must(Put(*client_, "k/a"));
  EXPECT_EQ(FirstEvent(*client_, From(0), kBrief).code(), kDeadlineExceeded);
  EXPECT_EQ(FirstEvent(*client_, From(1)), absl::AbortedError("an event"));
  Watching watching(*client_, From(1));
  EXPECT_THAT(watching.Keys(1), ElementsAre("k/a"));
  EXPECT_THAT(watching.Stop(), FailsWith(kCancelled, "stopped"));
}

TEST(EtcdQuota, AFullEtcdIsResourceExhaustedAndCanStillBeRead) {
  EtcdCluster etcd({.flags = {"--quota-backend-bytes=500000"}});
  const auto client = Connect(etcd.options());
  Must(Put(*client, "k/a"));
  EXPECT_THAT(Put(*client, "k/b", std::string(600'000, 'x')).status(),
              FailsWith(kResourceExhausted, "space"));
  EXPECT_EQ(Must(Get(*client, "k/a")).count(), 1);
}

}  // namespace

}  // namespace tokenbudget::etcd

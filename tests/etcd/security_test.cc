// TLS and passwords.

#include "tests/etcd/support.h"

namespace tokenbudget::etcd {
namespace {

using enum absl::StatusCode;

TEST(EtcdTls, EachSideChecksTheOthersCertificate) {
  const EtcdCluster etcd({.tls = true});
  const auto client = Connect(etcd.options());
  Must(Put(*client, "k/a"));
  Must(client->KeepAlive(Must(client->GrantLease(kPatient)), kPatient));
  EXPECT_EQ(FirstEvent(*client, From(1)).code(), kAborted);

  const Certificates other;
  Options distrustful = etcd.options();
  distrustful.ca_file = other.ca();
  Options anonymous = etcd.options();
  anonymous.cert_file = anonymous.key_file = "";
  for (const Options& options : {distrustful, anonymous}) {
    EXPECT_THAT(Get(*Connect(options, kBrief), "k/a").status(),
                FailsWith(kUnavailable, etcd.address(0)));
  }
}

TEST(EtcdTls, RotatedFilesArePickedUp) {
  const EtcdCluster etcd({.tls = true});
  const Certificates old;
  const TempDir files;
  Options options = etcd.options();
  options.cert_file = files.Write("cert", ReadFile(old.client_cert()));
  options.key_file = files.Write("key", ReadFile(old.client_key()));
  const auto client = Connect(options, kBrief);
  EXPECT_FALSE(Get(*client, "k/a").ok());
  files.Write("cert", ReadFile(etcd.options().cert_file));
  EXPECT_FALSE(Get(*client, "k/a").ok());
  files.Write("key", ReadFile(etcd.options().key_file));
  EXPECT_TRUE(Eventually([&] { return Put(*client, "k/a").ok(); }));
}

TEST(EtcdFiles, AreCheckedBeforeAnyConnection) {
  const TempDir files;
  const auto create = [](std::string Options::* field, const std::string& value,
                         const char* user = "") {
    Options options;
    options.endpoints = {"127.0.0.1"};
    options.user = user;
    options.*field = value;
    return Client::Create(options).status();
  };
  EXPECT_THAT(create(&Options::ca_file, files.Write("ca", "text")),
              FailsWith(kInvalidArgument, "holds no CERTIFICATE"));
  EXPECT_THAT(create(&Options::key_file, "key"),
              FailsWith(kInvalidArgument, "both"));
  EXPECT_THAT(create(&Options::user, "me"),
              FailsWith(kInvalidArgument, "go together"));
  EXPECT_THAT(create(&Options::password_file, files.path("none"), "me"),
              FailsWith(kInvalidArgument, "cannot read"));
  EXPECT_THAT(create(&Options::password_file, files.Write("empty", "\n"), "me"),
              FailsWith(kInvalidArgument, "no password"));
}

TEST(EtcdAuth, RefusalsSayWhetherThePasswordOrThePermissionIsAtFault) {
  const EtcdCluster etcd({.auth_prefix = "k/"});
  const auto client = Connect(etcd.options());
  Must(Put(*client, "k/a"));
  EXPECT_THAT(Put(*client, "other").status(),
              FailsWith(kPermissionDenied, "denied"));
  EXPECT_THAT(FirstEvent(*client, Parse<pb::WatchCreateRequest>("key: 'x'")),
              FailsWith(kPermissionDenied, "denied"));

  Options options = etcd.options();
  options.user = options.password_file = "";
  EXPECT_THAT(Get(*Connect(options), "k/a").status(),
              FailsWith(kUnauthenticated, "user and password"));

  const TempDir files;
  options = etcd.options();
  options.password_file = files.Write("password", "new");
  const auto early = Connect(options);
  EXPECT_THAT(Put(*early, "k/a").status(),
              FailsWith(kUnauthenticated, "password"));
  EXPECT_THAT(FirstEvent(*early, From(1)),
              FailsWith(kUnauthenticated, "password"));
  files.Write("password",
              "\xEF\xBB\xBF"
              "correct horse\r\n");
  Must(Put(*early, "k/a"));
}

TEST(EtcdAuth, EveryCallLogsInWhenItMust) {
  const EtcdCluster etcd({.tls = true, .auth_prefix = "k/"});
  // With TLS and no token, etcd takes the certificate's name for the user.
  const auto fresh = [&] { return Connect(etcd.options()); };
  const int64_t lease = Must(fresh()->GrantLease(std::chrono::hours(1)));
  const int64_t revision =
      Must(Put(*fresh(), "k/a", "", lease)).header().revision();
  EXPECT_EQ(Must(Get(*fresh(), "k/a")).count(), 1);
  EXPECT_EQ(FirstEvent(*fresh(), From(revision)).code(), kAborted);
  Must(fresh()->KeepAlive(lease, kPatient));
  Must(fresh()->Revoke(lease));
}

TEST(EtcdAuth, AnExpiredTokenIsReplaced) {
  const EtcdCluster etcd(
      {.auth_prefix = "k/", .flags = {"--auth-token-ttl=2"}});
  const auto writer = Connect(etcd.options());
  const auto watcher = Connect(etcd.options());
  Must(Put(*writer, "k/a"));
  Must(Get(*watcher, "k/a"));
  // etcd's clock cannot be stepped, and using a token would renew it.
  std::this_thread::sleep_for(std::chrono::seconds(4));
  Must(Put(*writer, "k/a"));
  EXPECT_EQ(FirstEvent(*watcher, From(1)).code(), kAborted);
  EXPECT_EQ(Must(Get(*writer, "k/a")).kvs(0).version(), 2);
}

TEST(EtcdAuth, AUserWorksWhileAuthenticationIsTurnedOffAndOn) {
  const EtcdCluster etcd({.auth_prefix = "k/"});
  const auto client = Connect(etcd.options());
  Must(Put(*client, "k/a"));
  for (const char* change : {"disable", "enable"}) {
    etcd.Ctl({"auth", change});
    Must(Put(*client, "k/a"));
  }
  etcd.Ctl({"role", "add", "unrelated"});
  Must(Put(*client, "k/a"));
  EXPECT_EQ(Must(Get(*client, "k/a")).kvs(0).version(), 4);
}

}  // namespace

}  // namespace tokenbudget::etcd

// The budgetctl program against the real server.

#include <algorithm>
#include <csignal>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/client/support.h"
#include "tests/support/certificates.h"
#include "tests/support/etcd_cluster.h"
#include "tests/support/faulty_proxy.h"
#include "tests/support/process.h"
#include "tests/support/test_server.h"

namespace tokenbudget {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr char kConfig[] = R"(
default_policy: free
policies:
  free:
    limits: [{name: tpm, tokens: 10, window: 1m}]
  pro:
    limits:
      - {name: tpm, tokens: 2000, window: 1m}
      - {name: rpm, requests: 4, window: 1m}
)";

class BudgetctlTest : public testing::Test {
 protected:
  // Returns standard output, or for an error its one line.
  std::string Run(std::vector<std::string> arguments, int exit_code = 0) {
    arguments.insert(arguments.begin(), ProgramPath("budgetctl"));
    Process process(arguments, {"BUDGETCTL_SERVER=" + server_.address(),
                                "BUDGETCTL_TIMEOUT=50s", "LC_ALL=C.UTF-8"});
    EXPECT_EQ(process.Wait(), exit_code) << process.err();
    if (exit_code != 2) return process.out();
    EXPECT_EQ(process.out(), "");
    EXPECT_EQ(std::ranges::count(process.err(), '\n'), 1) << process.err();
    return process.err();
  }

  ServerOptions Options() {
    ServerOptions options = OptionsWithConfig(kConfig);
    options.config_path = files_.Write("config.yaml", kConfig);
    return options;
  }

  TempDir files_;
  TestServer server_{Options()};
};

TEST_F(BudgetctlTest, TheExitCodeTellsAcceptedFromDeniedFromFailed) {
  EXPECT_EQ(Run({"spend", "a", "7"}), "accepted: 3 remaining\n");
  server_.clock().Advance(400ms + 1ns);
  EXPECT_EQ(Run({"spend", "a", "4"}, 1),
            "denied: 3 remaining; retry after 59.6s\n");
  EXPECT_THAT(Run({"spend", "a", "1k"}, 1), HasSubstr("never fit"));
  EXPECT_THAT(Run({"spend", "a", "-1"}, 1), HasSubstr("negative"));
  EXPECT_THAT(Run({"spend", "a", "1", "--policy", "gold"}, 2),
              HasSubstr("INVALID_ARGUMENT"));
  EXPECT_EQ(Run({"remaining", "a"}), "3 remaining\n");
}

TEST_F(BudgetctlTest, AMistakeOnTheCommandLineIsNamedAndChargesNothing) {
  EXPECT_THAT(Run({"spned", "a", "1"}, 2), HasSubstr("spned"));
  EXPECT_THAT(Run({"spend", "a"}, 2), HasSubstr("TOKENS"));
  EXPECT_THAT(Run({"spend", "a", "1", "2"}, 2), HasSubstr("not expected"));
  EXPECT_THAT(Run({"spend", "a", "1", "--wait", "5"}, 2), HasSubstr("unit"));
  EXPECT_THAT(Run({"spend", "a", "1", "--also-policy", "b=pro"}, 2),
              HasSubstr("--also"));
  EXPECT_THAT(Run({"spend", "a\xff", "1"}, 2), HasSubstr("UTF-8"));
  EXPECT_THAT(Run({"override", "a"}, 2), HasSubstr("--clear"));
  EXPECT_EQ(Run({"remaining", "a"}), "10 remaining\n");
}

TEST_F(BudgetctlTest, HelpAndVersionSucceed) {
  EXPECT_THAT(Run({"--help"}), AllOf(HasSubstr("replay"), HasSubstr("--tls")));
  EXPECT_THAT(Run({"--version"}), ContainsRegex("^budgetctl [0-9]+\\."));
}

TEST_F(BudgetctlTest, JsonShowsFalseAndZeroWhereverTheFlagStands) {
  EXPECT_THAT(Run({"--json", "spend", "a", "10"}),
              StartsWith(R"({"accepted":true,"remaining":"0",)"));
  EXPECT_THAT(Run({"spend", "a", "1", "--json"}, 1),
              AllOf(HasSubstr(R"("accepted":false)"),
                    HasSubstr(R"("retry_after":"60s")")));
}

TEST_F(BudgetctlTest, FurtherKeysHaveTheirOwnAmountsAndPolicies) {
  EXPECT_THAT(Run({"spend", "--also", "org=1.5k", "a", "2", "--also",
                   "id=7=", "--also-policy", "org=pro"}),
              AllOf(ContainsRegex("org +pro +tpm +tokens +1m +2000 +1500 +500"),
                    ContainsRegex("id=7 +free +tpm +tokens +1m +10 +2 +8")));
}

TEST_F(BudgetctlTest, ARequestIdMakesARepeatFree) {
  Run({"spend", "a", "4", "--request-id", "x"});
  EXPECT_EQ(Run({"spend", "a", "4", "--request-id", "x"}),
            "accepted before: 6 remaining\n");
}

TEST_F(BudgetctlTest, WaitOutlastsADenial) {
  Run({"spend", "a", "10"});
  server_.clock().Advance(60s - 3ms);
  server_.clock().AdvanceOnEveryRead(1ms);
  EXPECT_EQ(Run({"spend", "a", "1", "--wait", "1m"}),
            "accepted: 9 remaining\n");
}

TEST_F(BudgetctlTest, AReservationIsSettledByItsHandle) {
  std::string handle = Run({"reserve", "a", "8"});
  handle.pop_back();
  handle.erase(0, handle.rfind(' ') + 1);
  EXPECT_EQ(Run({"settle", handle, "3"}), "settled: 7 remaining\n");
  EXPECT_EQ(Run({"record", "a", "12"}), "recorded: 0 remaining, 5 in debt\n");
}

TEST_F(BudgetctlTest, AKeyIsOverriddenInspectedAndReset) {
  Run({"spend", "a", "8"});
  EXPECT_THAT(Run({"override", "a", "tpm=5k", "--policy", "pro"}),
              StartsWith("a: 4992 remaining\n"));
  EXPECT_THAT(Run({"inspect", "a"}), AllOf(HasSubstr("override: pro tpm=5000"),
                                           HasSubstr("8 tokens in 1 event")));
  EXPECT_EQ(Run({"override", "a", "--clear"}), "override cleared\n");
  EXPECT_EQ(Run({"reset", "a"}), "reset: 8 tokens released\n");
  EXPECT_EQ(Run({"remaining", "a"}), "10 remaining\n");
}

TEST_F(BudgetctlTest, ReloadShowsTheNewPoliciesOrWhyNot) {
  EXPECT_THAT(Run({"policies"}),
              ContainsRegex("free \\(default\\) +tpm +tokens +1m +10 +exact"));
  files_.Write("config.yaml", std::string(kConfig) + "    shadow: true\n");
  EXPECT_THAT(Run({"reload"}), HasSubstr("pro (shadow)"));
  files_.Write("config.yaml", "polices: {}\n");
  EXPECT_THAT(Run({"reload"}, 2), HasSubstr("polices"));
}

TEST_F(BudgetctlTest, KeysListsEveryPage) {
  {
    Client client = Connect(server_.address());
    for (int i = 0; i < 2500; ++i) {
      client.SpendAsync("user/" + std::to_string(i), 1, nullptr);
    }
    Must(client.Spend("other", 1));
  }
  EXPECT_EQ(std::ranges::count(Run({"keys", "user/"}), '\n'), 1 + 2500);
  EXPECT_EQ(std::ranges::count(Run({"keys", "--json", "-n", "1001"}), '\n'),
            1001);
}

TEST_F(BudgetctlTest, TopShowsTheFullestLimitOfTheHeaviestKeyFirst) {
  Run({"spend", "light", "5"});
  Run({"spend", "heavy", "20", "--policy", "pro"});
  EXPECT_THAT(
      Run({"top"}),
      ContainsRegex("heavy +pro +rpm +1 +4 +\\[#{5}\\.{15}\\] +25%\n"
                    "light +free +tpm +5 +10 +\\[#{10}\\.{10}\\] +50%"));
}

TEST_F(BudgetctlTest, AKeyCannotControlTheTerminal) {
  // ESC, a line break, the one-character CSI and a zero-width space.
  const std::string key = "é\x1b[2J\n\u009b\u200b";
  Run({"spend", key, "1"});
  const auto escaped = HasSubstr(R"(é\x1b[2J\x0a\xc2\x9b\xe2\x80\x8b)");
  EXPECT_THAT(Run({"keys"}), escaped);
  EXPECT_THAT(Run({"top"}), escaped);
  EXPECT_THAT(Run({"inspect", key}), escaped);
  EXPECT_THAT(Run({"health", key}, 2), escaped);
  EXPECT_THAT(Run({"keys", "--json"}),
              AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\u009b"))));
}

TEST_F(BudgetctlTest, AKeyMayLookLikeACommandOrAnOption) {
  Run({"spend", "top", "1"});
  Run({"spend", "--", "--json", "2"});
  EXPECT_THAT(Run({"keys", "top"}), ContainsRegex("\ntop +free +1 "));
  EXPECT_EQ(Run({"remaining", "--", "--json"}), "8 remaining\n");
}

TEST_F(BudgetctlTest, HealthSucceedsOnlyWhileTheServerServes) {
  EXPECT_EQ(Run({"health"}), "SERVING\n");
  const FaultyProxy nowhere;
  EXPECT_THAT(Run({"health", "--server", nowhere.address()}, 2),
              HasSubstr(nowhere.address()));
}

TEST_F(BudgetctlTest, OnlyHealthReachesALocalTlsServerWithoutVerifyingIt) {
  const Certificates pem;
  ServerOptions options = Options();
  options.access.tls_cert = pem.server_cert();
  options.access.tls_key = pem.server_key();
  options.access.tls_client_ca = pem.ca();
  TestServer secured(options);
  const std::string server = "--server=" + secured.address();
  EXPECT_EQ(Run({"health", server}), "SERVING\n");
  EXPECT_THAT(Run({"health", server, "--tls"}, 2), HasSubstr("UNAVAILABLE"));
  EXPECT_THAT(Run({"remaining", "a", server}, 2), HasSubstr("UNAVAILABLE"));
  EXPECT_EQ(Run({"remaining", "a", server, "--tls-ca", pem.ca(), "--tls-cert",
                 pem.client_cert(), "--tls-key", pem.client_key()}),
            "10 remaining\n");
}

TEST_F(BudgetctlTest, ClusterSaysThatASingleServerIsNotOne) {
  EXPECT_THAT(Run({"cluster"}, 2),
              AllOf(HasSubstr("--etcd"), HasSubstr("FAILED_PRECONDITION")));
}

// Two nodes with a partition each.
class BudgetctlClusterTest : public testing::Test {
 protected:
  // The lease outlasts the test, so a killed node stays listed.
  std::vector<std::string> Flags(const std::string& name) {
    std::vector<std::string> flags = etcd_.flags();
    flags.insert(flags.end(), {"--advertise=127.0.0.1", "--partitions=2",
                               "--etcd-lease=1m", "--shutdown-delay=1m",
                               "--config=" + files_.Write(name, kConfig)});
    return flags;
  }

  // Asks the first node until it prints `regex`, and returns the exit code.
  int AwaitOutput(const std::string& regex, const std::string& flag = "--") {
    int exit_code = 0;
    std::string printed;
    EXPECT_TRUE(Eventually([&] {
      Process process({ProgramPath("budgetctl"), "--server=" + first_.address(),
                       "cluster", flag});
      exit_code = process.Wait();
      printed = process.out() + process.err();
      return testing::Value(printed, ContainsRegex(regex));
    })) << regex
        << " is not in:\n"
        << printed;
    return exit_code;
  }

  void SetUp() override {
    const std::string partition =
        " +[01] +[0-9.:]+ +[0-9]+ +[0-9.:]+ \\(0\\)\n";
    ASSERT_EQ(AwaitOutput("(\n[0-9.:]+ +up +1 +[^ \n]+){2}\n\nPARTITION.*\n(" +
                          partition + "){2}\nhealthy"),
              0);
  }

  EtcdCluster etcd_;
  TempDir files_;
  Budgetd first_{Flags("first.yaml")};
  Budgetd second_{Flags("second.yaml")};
};

TEST_F(BudgetctlClusterTest, DifferingPoliciesAreAProblemInJsonToo) {
  EXPECT_EQ(
      AwaitOutput(R"("policies_differ":false,"connected":true)", "--json"), 0);
  files_.Write("second.yaml", std::string(kConfig) + "    shadow: true\n");
  second_.Signal(SIGHUP);
  EXPECT_EQ(AwaitOutput("problem: the nodes' policies differ"), 1);
  EXPECT_EQ(AwaitOutput(R"("policies_differ":true)", "--json"), 1);
}

TEST_F(BudgetctlClusterTest, ALeavingNodeIsNoProblem) {
  second_.Signal(SIGTERM);
  EXPECT_EQ(AwaitOutput(second_.address() + " +leaving +0 .*healthy"), 0);
}

TEST_F(BudgetctlClusterTest, AnUnreachableNodeIsNamed) {
  second_.Signal(SIGKILL);
  EXPECT_EQ(AwaitOutput(" unreachable .*problem: " + second_.address() +
                        " is unreachable: ."),
            1);
}

}  // namespace
}  // namespace tokenbudget

// Keeps calls in flight through the client library, which gives each a request
// id.

#include <atomic>
#include <iostream>
#include <latch>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/bench/service/load/fail.h"
#include "tests/bench/service/load/tally.h"
#include "tests/bench/service/load/traffic.h"
#include "tokenbudget/client.h"

namespace tokenbudget::bench {
namespace {

std::vector<Spend> DrawCycle(const Options& options) {
  Traffic traffic(options);
  std::vector<Spend> spends(traffic.cycle());
  for (Spend& spend : spends) spend = traffic.Next();
  return spends;
}

Client Connect(const Options& options) {
  ClientOptions client_options;
  client_options.server = absl::StrCat("127.0.0.1:", options.ports.front());
  client_options.omit_limits = true;
  absl::StatusOr<Client> client = Client::Create(client_options);
  if (!client.ok()) Fail(client.status());
  return *std::move(client);
}

class Generator {
 public:
  explicit Generator(const Options& options)
      : options_(options),
        spends_(DrawCycle(options)),
        tally_(options),
        finished_(options.in_flight),
        client_(Connect(options)) {}

  std::string Run() {
    for (int i = 0; i < options_.in_flight; ++i) Start(Clock::now());
    finished_.wait();
    return tally_.FinishAsJson();
  }

 private:
  void Start(Time due) {
    const Spend& spend = spends_[started_++ % spends_.size()];
    client_.SpendAsync(
        spend.key, spend.cost,
        [this, due](const absl::StatusOr<v1::SpendResponse>& reply) {
          Finish(due, reply);
        });
  }

  // On the client's one thread.
  void Finish(Time due, const absl::StatusOr<v1::SpendResponse>& reply) {
    if (!reply.ok()) Fail("a spend failed: ", reply.status());
    if (!reply->has_accepted() || reply->replayed()) {
      Fail("a reply is no fresh decision");
    }
    const Time now = Clock::now();
    tally_.Add(due, now, reply->accepted() ? 1 : 0);
    if (now < tally_.end()) {
      Start(now);
    } else {
      finished_.count_down();
    }
  }

  const Options& options_;
  const std::vector<Spend> spends_;
  Tally tally_;
  std::atomic<size_t> started_ = 0;
  std::latch finished_;
  Client client_;  // Last, so that its thread ends before what it uses.
};

}  // namespace
}  // namespace tokenbudget::bench

int main(int argc, char** argv) {
  namespace bench = tokenbudget::bench;
  const bench::Options options = bench::ParseClientOptions(argc, argv);
  std::cout << bench::Generator(options).Run() << '\n';
}

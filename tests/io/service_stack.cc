#include "tests/io/service_stack.h"

#include <future>
#include <utility>

#include "server/config/config.h"
#include "server/service/operations.h"
#include "tests/support/must.h"

namespace tokenbudget {
namespace {

constexpr const char* kConfig = R"(
default_policy: small
policies:
  small: {limits: [{name: tpm, tokens: 10, window: 1m}]}
  large: {limits: [{name: tpm, tokens: 1000000, window: 1m}]}
envoy:
  domains:
    api: {charge: on_request}
)";

}  // namespace

ServiceStack::ServiceStack()
    : access_(Must(Access::Create({}, /*exposed=*/false))),
      services_{.budget = budget_,
                .admin = admin_,
                .envoy = envoy_,
                .access = *access_,
                .metrics = metrics_,
                .serving = serving_} {
  Config config = Must(ParseConfig(kConfig, "test.yaml"));
  Must(dispatcher_.Run([&](Turn& turn) {
    turn.ledger.SetPolicies(config.policies, turn.now);
    envoy_.SwapConfig(config.envoy);
    return absl::OkStatus();
  }));
}

int64_t ServiceStack::Remaining(const std::string& key) {
  v1::RemainingRequest request;
  request.set_key(key);
  v1::RemainingResponse response;
  Must(dispatcher_.Run(
      [&](Turn& turn) { return Run(turn, request, response); }));
  return response.remaining();
}

void ServiceStack::Pause() {
  paused_ = true;
  const auto stuck = std::make_shared<std::promise<void>>();
  const std::future<void> is_stuck = stuck->get_future();
  dispatcher_.Submit({.caller = &blocker_,
                      .run =
                          [this, stuck](Turn& /*turn*/) {
                            stuck->set_value();
                            paused_.wait(true);
                            return absl::OkStatus();
                          },
                      .traits = {.weight = 0}});
  is_stuck.wait();
}

void ServiceStack::Resume() {
  paused_ = false;
  paused_.notify_all();
}

void ServiceStack::Stop() {
  serving_ = false;
  Resume();
  dispatcher_.Stop();
}

ServedPort::ServedPort(ServiceStack& stack, std::unique_ptr<Port> port)
    : stack_(stack),
      port_(std::move(port)),
      listener_(Must(Listener::Bind("127.0.0.1:0", 4096))) {
  listener_->Start([this](int fd) { port_->Serve(fd); });
}

ServedPort::~ServedPort() {
  listener_->Stop();
  port_->Drain();
  stack_.Stop();
}

}  // namespace tokenbudget

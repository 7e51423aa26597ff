#include "server/envoy/envoy_service.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/config/excerpt.h"

namespace tokenbudget {

void EnvoyService::Handle(const rls::RateLimitRequest& request,
                          rls::RateLimitResponse& response, Caller& caller) {
  if (request.descriptors_size() > kMaxDescriptors) {
    metrics_.CountError(Method::kEnvoy, absl::StatusCode::kInvalidArgument);
    caller.Reply(absl::InvalidArgumentError(
        absl::StrCat("the call has ", request.descriptors_size(),
                     " descriptors; the most is ", kMaxDescriptors)));
    return;
  }
  dispatcher_.Submit(
      {.caller = &caller,
       .run = [this, &request,
               &response](Turn& turn) { return Run(turn, request, response); },
       .traits = TraitsOf(request),
       .foresee = [this, &request](
                      Lookahead& lookahead) { Foresee(request, lookahead); }});
}

void EnvoyService::SwapConfig(EnvoyConfig& config) {
  std::swap(config_, config);
  auto domains = std::make_shared<Domains>();
  for (const auto& [name, domain] : config_.domains) {
    domains->try_emplace(name, name, domain, partitioned_);
  }
  domains_ = std::move(domains);
  published_.store(domains_);
}

Job::Traits EnvoyService::TraitsOf(const rls::RateLimitRequest& request) const {
  // A report that fails counts as a Record that did, so that one alert covers
  // all lost usage.
  if (ReportsUsage(request)) return {Method::kRecord, Job::Kind::kFact};
  return {Method::kEnvoy, Job::Kind::kRequest};
}

// Whether the call has a Record, or nothing but refunds.
bool EnvoyService::ReportsUsage(const rls::RateLimitRequest& request) const {
  const std::shared_ptr<const Domains> domains = published_.load();
  const auto found = domains->find(request.domain());
  if (found == domains->end()) return false;
  bool asks = false;
  for (const rls::RateLimitDescriptor& descriptor : request.descriptors()) {
    const Intent::Verb verb = found->second.IntentOf(request, descriptor).verb;
    if (verb == Intent::Verb::kRecord) return true;
    asks |= verb == Intent::Verb::kSpend;
  }
  return !asks && !request.descriptors().empty();
}

PartitionId EnvoyService::PartitionOf(const rls::RateLimitRequest& request,
                                      const Placement& placement) const {
  if (placement.partitions() == 1 || request.descriptors().empty()) return 0;
  const std::shared_ptr<const Domains> domains = published_.load();
  const auto found = domains->find(request.domain());
  if (found == domains->end()) return 0;
  const KeyScheme& keys = found->second.keys();
  const auto& all = request.descriptors();
  const auto tagged = std::find_if(
      all.begin(), all.end(),
      [&](const auto& descriptor) { return keys.IsTagged(descriptor); });
  std::string key;
  keys.BuildKey(tagged != all.end() ? *tagged : all[0], key);
  return placement.Of(key);
}

void EnvoyService::Foresee(const rls::RateLimitRequest& request,
                           Lookahead& lookahead) const {
  const auto found = domains_->find(request.domain());
  if (found == domains_->end()) return;
  for (const rls::RateLimitDescriptor& descriptor : request.descriptors()) {
    std::string& key = lookahead.scratch();
    if (found->second.keys().BuildKey(descriptor, key)) lookahead.AddKey(key);
  }
}

absl::Status EnvoyService::Run(Turn& turn, const rls::RateLimitRequest& request,
                               rls::RateLimitResponse& response) {
  const auto found = domains_->find(request.domain());
  if (found != domains_->end()) {
    return decider_.Decide(turn, found->second, request, response);
  }
  anomalies_.Note(Anomaly::kUnknownDomain, request.domain(), turn.now);
  return absl::InvalidArgumentError(
      absl::StrCat("unknown domain ", Excerpt(request.domain()),
                   ": the config's envoy.domains does not have it"));
}

}  // namespace tokenbudget

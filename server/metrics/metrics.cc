#include "server/metrics/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace tokenbudget {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::MetricFamily;
using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

constexpr std::array kMethodNames = {"spend",  "remaining", "reserve",
                                     "settle", "record",    "refund",
                                     "batch",  "envoy",     "admin"};

// The first four are in the order of Reason.
constexpr std::array kOutcomeNames = {"accepted",      "exhausted",
                                      "above_limit",   "negative",
                                      "shadow_denied", "replayed"};
constexpr uint32_t kShadowDenied = 4;
constexpr uint32_t kReplayed = 5;

constexpr auto kTimerBounds =
    std::to_array<double>({.00005, .0001, .00025, .0005, .001, .0025, .005, .01,
                           .02, .05, .1, .25, 1, 5});

uint32_t OutcomeOf(const Decision& decision, const Policy& policy) {
  if (decision.replayed) return kReplayed;
  if (decision.shadow_denied) return policy.shadow ? kShadowDenied : 0;
  return static_cast<uint32_t>(decision.reason);
}

void Add(std::atomic<double>& sum, int64_t amount) {
  sum.store(sum.load(std::memory_order_relaxed) + static_cast<double>(amount),
            std::memory_order_relaxed);
}

prometheus::ClientMetric Sample(double value, Labels labels = {}) {
  prometheus::ClientMetric sample;
  sample.label = std::move(labels);
  sample.counter.value = sample.gauge.value = value;
  return sample;
}

double Seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

// It has one writer, so it needs no locked instruction, as a Counter would.
struct Metrics::Tally {
  std::atomic<double> decisions = 0;
  std::atomic<double> tokens = 0;
};

struct Metrics::Impl {
  struct Reading {
    std::string name;
    std::string help;
    std::string label;  // Empty for a lone series.
    size_t count;
    std::function<double(size_t)> read;
  };

  Family<Counter>& Counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Gauge& NewGauge(const char* name, const char* help) {
    return prometheus::BuildGauge()
        .Name(name)
        .Help(help)
        .Register(registry)
        .Add({});
  }
  Histogram& NewTimer(const char* name, const char* help) {
    return prometheus::BuildHistogram()
        .Name(name)
        .Help(help)
        .Register(registry)
        .Add({}, Histogram::BucketBoundaries(kTimerBounds.begin(),
                                             kTimerBounds.end()));
  }
  Counter& Errors(Method method, absl::StatusCode code) {
    return errors.Add({{"method", kMethodNames[static_cast<size_t>(method)]},
                       {"code", absl::StatusCodeToString(code)}});
  }

  prometheus::Registry registry;
  Family<Counter>& errors =
      Counters("budgetd_errors_total", "Operations that failed, by gRPC code.");
  Family<Counter>& reloads =
      Counters("budgetd_reloads_total", "Attempts to reload the config.");
  Counter& good_reloads = reloads.Add({{"result", "ok"}});
  Counter& bad_reloads = reloads.Add({{"result", "error"}});
  Gauge& config_ok =
      NewGauge("budgetd_config_ok", "1 unless the latest reload was refused.");
  Histogram& latency = NewTimer("budgetd_call_duration_seconds",
                                "From entering the queue to the reply.");
  Histogram& sync = NewTimer("budgetd_sync_duration_seconds",
                             "Each group commit of the journal.");
  Gauge& keys = NewGauge("budgetd_keys", "Keys in memory.");
  Gauge& events =
      NewGauge("budgetd_events", "Events and merged steps in memory.");
  Gauge& reservations =
      NewGauge("budgetd_reservations", "Open and lately settled reservations.");
  Gauge& request_ids =
      NewGauge("budgetd_request_ids", "Request ids in memory.");
  Gauge& overrides = NewGauge("budgetd_overrides", "Keys with an override.");
  Gauge& bytes =
      NewGauge("budgetd_state_bytes", "Memory of the ledger's state.");

  std::mutex mutex;  // Guards the growth of `tallies`.
  std::map<Labels, Tally> tallies;
  std::vector<Reading> readings;
};

Metrics::Metrics() : impl_(std::make_unique<Impl>()) {
  impl_->config_ok.Set(1);
  // An alert on lost usage needs the series to exist before its first refusal.
  for (const Method method : {Method::kSettle, Method::kRecord}) {
    impl_->Errors(method, absl::StatusCode::kUnavailable);
    impl_->Errors(method, absl::StatusCode::kResourceExhausted);
  }
}

Metrics::~Metrics() = default;

void Metrics::CountDecision(Method method, std::span<const Charge> charges,
                            const Decision& decision, Tallies& tallies) {
  size_t next_charge = 0;
  for (const LimitUsage& usage : decision.limits) {
    if (usage.charge < next_charge || usage.charge >= charges.size()) continue;
    next_charge = usage.charge + 1;
    const uint32_t outcome = OutcomeOf(decision, *usage.policy);
    Tally*& tally = tallies[uint64_t{usage.tier} << 16 |
                            static_cast<uint32_t>(method) << 8 | outcome];
    if (tally == nullptr) {
      const std::scoped_lock lock(impl_->mutex);
      tally = &impl_->tallies[Labels{
          {"method", kMethodNames[static_cast<size_t>(method)]},
          {"outcome", kOutcomeNames[outcome]},
          {"policy", usage.policy->name}}];
    }
    Add(tally->decisions, 1);
    Add(tally->tokens, std::max<int64_t>(charges[usage.charge].tokens, 0));
  }
}

void Metrics::CountError(Method method, absl::StatusCode code) {
  impl_->Errors(method, code).Increment();
}

void Metrics::CountReload(bool ok) {
  (ok ? impl_->good_reloads : impl_->bad_reloads).Increment();
  impl_->config_ok.Set(ok ? 1 : 0);
}

// One by one, each would take a lock and two atomic additions.
void Metrics::ObserveLatencies(size_t count,
                               absl::FunctionRef<Duration(size_t)> of) {
  if (count == 1) return impl_->latency.Observe(Seconds(of(0)));
  std::vector<double> counts(kTimerBounds.size() + 1);
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const double seconds = Seconds(of(i));
    sum += seconds;
    ++counts[std::ranges::lower_bound(kTimerBounds, seconds) -
             kTimerBounds.begin()];
  }
  impl_->latency.ObserveMultiple(counts, sum);
}

void Metrics::ObserveSync(Duration commit) {
  impl_->sync.Observe(Seconds(commit));
}

void Metrics::SetLedger(const LedgerStats& stats) {
  impl_->keys.Set(static_cast<double>(stats.keys));
  impl_->events.Set(static_cast<double>(stats.events));
  impl_->reservations.Set(static_cast<double>(stats.reservations));
  impl_->request_ids.Set(static_cast<double>(stats.request_ids));
  impl_->overrides.Set(static_cast<double>(stats.overrides));
  impl_->bytes.Set(static_cast<double>(stats.bytes));
}

void Metrics::AddReading(std::string name, std::string help, Read read) {
  AddReading(std::move(name), std::move(help), "", 1,
             [read = std::move(read)](size_t /*index*/) { return read(); });
}

void Metrics::AddReading(std::string name, std::string help, std::string label,
                         size_t count, std::function<double(size_t)> read) {
  impl_->readings.push_back({std::move(name), std::move(help), std::move(label),
                             count, std::move(read)});
}

void Metrics::AddJournalReadings(Read bytes, Read compactions, Read failures) {
  AddReading(
      "budgetd_journal_bytes",
      "The journal's size on disk, or that of the owned partitions in etcd.",
      std::move(bytes));
  AddReading("budgetd_compactions_total", "Compactions of the journal.",
             std::move(compactions));
  AddReading("budgetd_compaction_failures_total", "Compactions that failed.",
             std::move(failures));
}

prometheus::Registry& Metrics::registry() { return impl_->registry; }

std::string Metrics::Render() const {
  std::vector<MetricFamily> families = impl_->registry.Collect();
  for (const auto& [name, help, label, count, read] : impl_->readings) {
    const MetricType type =
        name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    families.push_back({name, help, type, {}});
    for (size_t i = 0; i < count; ++i) {
      families.back().metric.push_back(
          Sample(read(i), label.empty() ? Labels()
                                        : Labels{{label, std::to_string(i)}}));
    }
  }
  MetricFamily decisions = {"budgetd_decisions_total",
                            "Decisions, one for each key of a call.",
                            MetricType::Counter,
                            {}};
  MetricFamily tokens = {"budgetd_tokens_total",
                         "Tokens asked for or reported.",
                         MetricType::Counter,
                         {}};
  std::unique_lock lock(impl_->mutex);
  for (const auto& [labels, tally] : impl_->tallies) {
    decisions.metric.push_back(Sample(tally.decisions, labels));
    tokens.metric.push_back(Sample(tally.tokens, labels));
  }
  lock.unlock();
  families.push_back(std::move(decisions));
  families.push_back(std::move(tokens));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace tokenbudget

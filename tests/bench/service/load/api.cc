#include "tests/bench/service/load/api.h"

#include <simdjson.h>

#include <charconv>

#include "absl/strings/str_cat.h"
#include "tests/bench/service/load/fail.h"
#include "tests/bench/service/load/wire.h"

namespace tokenbudget::bench {
namespace {

// The harness gives the servers' configs the same names.
constexpr std::string_view kDomain = "bench";
constexpr std::string_view kDescriptorKey = "key";

Field Required(std::string_view message, uint32_t number,
               std::string_view name) {
  const std::optional<Field> field = FindField(message, number);
  if (!field) Fail("a reply has no ", name);
  return *field;
}

// TokenBudget.

Fields SpendRequest(const Spend& spend, const Options& options) {
  Fields request = Fields().Add(1, spend.key).Add(2, spend.cost);
  if (options.request_ids) request.Add(4, absl::StrCat("id-", spend.turn));
  return request;
}

std::string EncodeSpend(Traffic& traffic, const Options& options) {
  return GrpcFrame(SpendRequest(traffic.Next(), options).bytes());
}

int SpendAccepted(std::string_view reply, const Options& options) {
  if (options.request_ids && FindField(reply, /*replayed*/ 5)) {
    Fail("a reply is no fresh decision");
  }
  return Required(reply, 1, "accepted").value != 0 ? 1 : 0;
}

std::string EncodeBatch(Traffic& traffic, const Options& options) {
  Fields batch;
  for (int i = 0; i < options.batch; ++i) {
    batch.Add(1, Fields().Add(1, SpendRequest(traffic.Next(), options)));
  }
  return GrpcFrame(batch.Add(/*omit_limits*/ 2, 1).bytes());
}

int BatchAccepted(std::string_view reply, const Options& options) {
  int results = 0;
  int accepted = 0;
  ForEachField(reply, [&](const Field& result) {
    const std::optional<Field> spend = FindField(result.bytes, 1);
    if (!spend) {
      const Field error = Required(result.bytes, 6, "result");
      Fail("a spend failed: ", Required(error.bytes, 2, "message").bytes);
    }
    ++results;
    accepted += SpendAccepted(spend->bytes, options);
  });
  if (results != options.batch) {
    Fail(results, " results came for ", options.batch, " spends");
  }
  return accepted;
}

std::string EncodeHttp(Traffic& traffic, const Options&) {
  const Spend spend = traffic.Next();
  const std::string body = absl::StrCat(R"({"key":")", spend.key,
                                        R"(","tokens":")", spend.cost, "\"}");
  return absl::StrCat(
      "POST /v1/spend HTTP/1.1\r\nHost: localhost\r\n"
      "Content-Type: application/json\r\nContent-Length: ",
      body.size(), "\r\n\r\n", body);
}

int HttpAccepted(std::string_view reply, const Options&) {
  static simdjson::dom::parser parser;
  bool accepted = false;
  if (parser.parse(reply.data(), reply.size())["accepted"].get(accepted) !=
      simdjson::SUCCESS) {
    Fail("a reply has no accepted: ", reply);
  }
  return accepted ? 1 : 0;
}

// Envoy's rate limit service: TokenBudget, Limitador and envoyproxy/ratelimit.

std::string EncodeEnvoy(Traffic& traffic, const Options&) {
  const Spend spend = traffic.Next();
  const Fields entry = Fields().Add(1, kDescriptorKey).Add(2, spend.key);
  return GrpcFrame(Fields()
                       .Add(1, kDomain)
                       .Add(/*descriptors*/ 2, Fields().Add(1, entry))
                       .Add(/*hits_addend*/ 3, spend.cost)
                       .bytes());
}

int EnvoyAccepted(std::string_view reply, const Options&) {
  constexpr uint64_t kOk = 1;
  constexpr uint64_t kOverLimit = 2;
  const uint64_t code = Required(reply, 1, "overall_code").value;
  if (code != kOk && code != kOverLimit) Fail("overall_code is ", code);
  return code == kOk ? 1 : 0;
}

// Gubernator, with its default algorithm, the token bucket.

std::string EncodeGubernator(Traffic& traffic, const Options& options) {
  const Spend spend = traffic.Next();
  const Fields request =
      Fields()
          .Add(/*name*/ 1, kDomain)
          .Add(/*unique_key*/ 2, spend.key)
          .Add(/*hits*/ 3, spend.cost)
          .Add(/*limit*/ 4, options.limit)
          .Add(/*duration*/ 5, options.window_seconds * 1000);
  return GrpcFrame(Fields().Add(1, request).bytes());
}

int GubernatorAccepted(std::string_view reply, const Options&) {
  const std::string_view response = Required(reply, 1, "responses").bytes;
  if (const std::optional<Field> error = FindField(response, 5)) {
    Fail("a spend failed: ", error->bytes);
  }
  // UNDER_LIMIT is 0 and so absent; the limit shows that this is a decision.
  Required(response, 2, "limit");
  return FindField(response, /*status*/ 1) ? 0 : 1;
}

// throttlecrab.

std::string EncodeThrottlecrab(Traffic& traffic, const Options& options) {
  const Spend spend = traffic.Next();
  return GrpcFrame(Fields()
                       .Add(1, spend.key)
                       .Add(/*max_burst*/ 2, options.limit)
                       .Add(/*count_per_period*/ 3, options.limit)
                       .Add(/*period*/ 4, options.window_seconds)
                       .Add(/*quantity*/ 5, spend.cost)
                       .bytes());
}

int ThrottlecrabAccepted(std::string_view reply, const Options&) {
  Required(reply, 2, "limit");
  return FindField(reply, /*allowed*/ 1) ? 1 : 0;
}

// Valkey, running spend.lua.

std::string EncodeValkey(Traffic& traffic, const Options& options) {
  const Spend spend = traffic.Next();
  std::string command = "*7\r\n";
  const auto add = [&](const absl::AlphaNum& word) {
    absl::StrAppend(&command, "$", word.size(), "\r\n", word, "\r\n");
  };
  add("EVALSHA");
  add(options.script_sha);
  add(1);
  add(spend.key);
  add(spend.cost);
  add(options.limit);
  add(options.window_seconds * 1000);
  return command;
}

int ValkeyAccepted(std::string_view reply, const Options&) {
  const char* end = reply.data() + reply.size();
  int64_t remaining = 0;
  if (!reply.starts_with(':') ||
      std::from_chars(reply.data() + 1, end, remaining).ptr != end) {
    Fail("Valkey answered ", reply);
  }
  return remaining >= 0 ? 1 : 0;
}

constexpr Api kApis[] = {
    {"spend", NewGrpcUnary, "/tokenbudget.v1.BudgetService/Spend", EncodeSpend,
     SpendAccepted},
    {"batch", NewGrpcUnary, "/tokenbudget.v1.BudgetService/Batch", EncodeBatch,
     BatchAccepted, true},
    {"stream", NewGrpcStream, "/tokenbudget.v1.BudgetService/Stream",
     EncodeBatch, BatchAccepted, true},
    {"http", NewHttp1, "", EncodeHttp, HttpAccepted},
    {"envoy", NewGrpcUnary,
     "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit",
     EncodeEnvoy, EnvoyAccepted},
    {"gubernator", NewGrpcUnary, "/pb.gubernator.V1/GetRateLimits",
     EncodeGubernator, GubernatorAccepted},
    {"throttlecrab", NewGrpcUnary, "/throttlecrab.RateLimiter/Throttle",
     EncodeThrottlecrab, ThrottlecrabAccepted},
    {"valkey", NewResp, "", EncodeValkey, ValkeyAccepted},
};

}  // namespace

const Api& FindApi(const Options& options) {
  for (const Api& api : kApis) {
    if (api.name != options.api) continue;
    if (options.batch > 1 && !api.batches) {
      Fail("--api ", api.name, " takes one spend a call, so no --batch");
    }
    return api;
  }
  Fail("there is no --api ", options.api, "; see --help");
}

}  // namespace tokenbudget::bench

#include "server/http/routes.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/access/access.h"
#include "server/service/budget_service.h"
#include "tokenbudget/internal/absl_view.h"

namespace tokenbudget {
namespace {

namespace json = google::protobuf::util;

struct Context {
  const Services& services;
  const HttpOptions& options;
  const HttpRequest& request;
  Exchange& exchange;
};

void Refuse(const Context& call, const absl::Status& error,
            int http_status = 0) {
  call.exchange.Respond(ErrorResponse(error, http_status));
}

HttpResponse Text(int status, std::string body) {
  return {
      .status = status, .content_type = "text/plain", .body = std::move(body)};
}

void Health(const Context& call) { call.exchange.Respond(Text(200, "ok\n")); }

void Ready(const Context& call) {
  call.exchange.Respond(call.services.serving ? Text(200, "ok\n")
                                              : Text(503, "not serving\n"));
}

void Scrape(const Context& call) {
  call.exchange.Respond(
      {.content_type = "text/plain; version=0.0.4; charset=utf-8",
       .body = call.services.metrics.Render()});
}

// A browser asks the server before it sends this type from another origin, so a
// web page cannot spend on a loopback server that needs no credentials.
bool HasJsonType(const HttpRequest& request) {
  const auto header = request.Header("content-type");
  if (!header.ok() || *header == nullptr) return false;
  const absl::string_view type = AbslView(**header);
  return absl::EqualsIgnoreCase(
      absl::StripAsciiWhitespace(type.substr(0, type.find(';'))),
      "application/json");
}

template <typename Request, typename Response>
void Json(const Context& call) {
  if (!HasJsonType(call.request)) {
    return Refuse(
        call,
        absl::InvalidArgumentError("the content type must be application/json"),
        415);
  }
  const auto messages = std::make_shared<std::pair<Request, Response>>();
  // Editors on Windows start a file with a byte order mark.
  const std::string body(
      absl::StripPrefix(AbslView(call.request.body), "\xEF\xBB\xBF"));
  if (const auto parsed = json::JsonStringToMessage(body, &messages->first);
      !parsed.ok()) {
    return Refuse(call, absl::InvalidArgumentError(absl::StrCat(
                            "the body is not a ", Request::descriptor()->name(),
                            " in JSON: ", std::string(parsed.message()))));
  }
  Caller& caller = call.exchange.Await([messages] {
    HttpResponse response;
    if (!json::MessageToJsonString(messages->second, &response.body).ok()) {
      return ErrorResponse(absl::InternalError("the reply has no JSON form"));
    }
    return response;
  });
  call.services.Call(call.services.budget, messages->first, messages->second,
                     caller);
}

absl::StatusOr<node::CheckRequest> CheckOf(const HttpRequest& request,
                                           const HttpOptions& options) {
  const auto key = request.Header(options.key_header);
  const auto cost = request.Header(options.cost_header);
  const auto policy = request.Header(options.policy_header);
  for (const auto* header : {&key, &cost, &policy}) {
    if (!header->ok()) return header->status();
  }
  const auto malformed = [](const std::string& header, const char* fault) {
    return absl::InvalidArgumentError(
        absl::StrCat("the header ", header, fault));
  };
  if (*key == nullptr) return malformed(options.key_header, " is missing");
  // No other interface could name such a key.
  if (KeepUtf8(**key) != **key) {
    return malformed(options.key_header, " is not UTF-8");
  }
  int64_t tokens = 1;
  if (*cost != nullptr && !(std::ranges::all_of(**cost, absl::ascii_isdigit) &&
                            absl::SimpleAtoi(AbslView(**cost), &tokens))) {
    return malformed(options.cost_header,
                     " must be a whole number from 0 to 9223372036854775807");
  }
  node::CheckRequest check;
  check.mutable_key()->assign(**key);
  check.set_tokens(tokens);
  if (*policy != nullptr) check.mutable_policy()->assign(**policy);
  return check;
}

void Check(const Context& call) {
  absl::StatusOr<node::CheckRequest> request =
      CheckOf(call.request, call.options);
  if (!request.ok()) return Refuse(call, request.status());
  // Other parameters may be the end user's, which some gateways pass along.
  const bool forbid = absl::c_linear_search(
      absl::StrSplit(AbslView(call.request.query), '&'), "deny=403");
  const auto messages =
      std::make_shared<std::pair<node::CheckRequest, node::CheckResponse>>();
  messages->first = *std::move(request);
  Caller& caller = call.exchange.Await([messages, forbid] {
    const node::CheckResponse& checked = messages->second;
    HttpResponse answer;
    for (const auto& header : checked.headers()) {
      answer.headers.emplace_back(header.name(), header.value());
    }
    if (checked.accepted()) return answer;
    // Some gateways show this to the end user, so it names no key.
    answer.status = forbid ? 403 : 429;
    answer.body = checked.exhausted()
                      ? R"({"accepted":false,"reason":"EXHAUSTED"})"
                      : R"({"accepted":false,"reason":"ABOVE_LIMIT"})";
    return answer;
  });
  call.services.Call(call.services.budget, messages->first, messages->second,
                     caller);
}

struct Path {
  std::string_view path;
  // Empty for any. HEAD goes wherever GET does.
  std::string_view method;
  void (*serve)(const Context&);
  bool needs_credentials = true;
};

constexpr auto kPaths = std::to_array<Path>({
    {"/v1/check", "", Check},
    {"/v1/spend", "POST", Json<v1::SpendRequest, v1::SpendResponse>},
    {"/v1/remaining", "POST",
     Json<v1::RemainingRequest, v1::RemainingResponse>},
    {"/v1/reserve", "POST", Json<v1::ReserveRequest, v1::ReserveResponse>},
    {"/v1/settle", "POST", Json<v1::SettleRequest, v1::SettleResponse>},
    {"/v1/record", "POST", Json<v1::RecordRequest, v1::RecordResponse>},
    {"/metrics", "GET", Scrape},
    {"/healthz", "GET", Health, false},
    {"/readyz", "GET", Ready, false},
});

absl::Status CheckAccess(const Access& access, const HttpRequest& request) {
  const auto authorization = request.Header("authorization");
  if (!authorization.ok()) return authorization.status();
  return access.Check(
      Access::Scope::kBudget,
      {.authorization = *authorization != nullptr ? **authorization : "",
       .has_verified_certificate = request.has_verified_certificate});
}

}  // namespace

void Route(const Services& services, const HttpOptions& options,
           const HttpRequest& request, Exchange& exchange) {
  const Context call = {services, options, request, exchange};
  // Envoy's ext_authz appends the original request's path.
  const std::string_view wanted = request.path.starts_with("/v1/check/")
                                      ? "/v1/check"
                                      : std::string_view(request.path);
  const auto* path = std::ranges::find(kPaths, wanted, &Path::path);
  if (path == kPaths.end())
    return Refuse(call, absl::NotFoundError("no such path"));
  if (path->needs_credentials) {
    const absl::Status refusal = CheckAccess(services.access, request);
    if (!refusal.ok()) return Refuse(call, refusal);
  }
  if (path->method.empty() ||
      path->method == (request.method == "HEAD" ? "GET" : request.method)) {
    return path->serve(call);
  }
  HttpResponse response = ErrorResponse(
      absl::UnimplementedError(absl::StrCat(AbslView(path->path), " takes ",
                                            AbslView(path->method))),
      405);
  response.headers.emplace_back("allow", path->method);
  exchange.Respond(std::move(response));
}

}  // namespace tokenbudget

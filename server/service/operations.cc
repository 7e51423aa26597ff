#include "server/service/operations.h"

#include <chrono>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "server/headers/rate_limit_headers.h"
#include "server/service/convert.h"

namespace tokenbudget {
namespace {

using Charges = absl::InlinedVector<Charge, 4>;

// Appends the request's `also`.
template <typename Request>
absl::Status ReadAlso(const Request& request, Charges& charges) {
  if (!request.has_tokens()) {
    return absl::InvalidArgumentError("`tokens` is missing");
  }
  if (charges.size() + static_cast<size_t>(request.also_size()) >
      kMaxKeysPerCall) {
    return absl::InvalidArgumentError(
        absl::StrCat("a call takes at most ", kMaxKeysPerCall, " keys"));
  }
  for (const v1::Charge& also : request.also()) {
    charges.push_back(
        {.key = also.key(),
         .tokens = also.has_tokens() ? also.tokens() : request.tokens(),
         .policy = also.policy(),
         .own_amount = also.has_tokens()});
  }
  return absl::OkStatus();
}

// Puts a Spend, Reserve or Record to the ledger and counts it. The answer is in
// `turn.decision`.
absl::Status Decide(Turn& turn, Method method, const ChargeRequest& request) {
  for (const Charge& also : request.charges.subspan(1)) {
    if (turn.IsHere(also.key) || !CheckKey(also.key).ok()) continue;
    return absl::InvalidArgumentError(
        "the call's keys are on different partitions: give them the same "
        "{tag}; a key that all customers share needs a cluster with "
        "--partitions 1");
  }
  const auto decide = method == Method::kSpend     ? &Ledger::Spend
                      : method == Method::kReserve ? &Ledger::Reserve
                                                   : &Ledger::Record;
  absl::Status status = (turn.ledger.*decide)(request, turn.now, turn.decision);
  if (status.ok()) turn.Count(method, request.charges);
  return status;
}

// Writes the fields that the response has, out of those that all responses
// share.
template <typename Response>
void Write(Turn& turn, bool with_limits, Response& response) {
  const Decision& decision = turn.decision;
  response.set_remaining(decision.remaining);
  response.set_debt(decision.debt);
  response.set_time_ns(turn.now.time_since_epoch().count());
  response.set_sequence(++turn.sequence);
  if constexpr (requires { response.replayed(); }) {
    response.set_replayed(decision.replayed);
  }
  if constexpr (requires { response.accepted(); }) {
    response.set_accepted(decision.accepted);
  }
  if constexpr (requires { response.limits(); }) {
    if (with_limits) Convert(decision, *response.mutable_limits());
  }
  if constexpr (requires { response.reason(); }) {
    response.set_reason(Convert(decision.reason));
    response.set_shadow_denied(decision.shadow_denied);
    if (decision.reason == Reason::kExhausted) {
      Convert(decision.retry_after, *response.mutable_retry_after());
    }
  }
  if constexpr (requires { response.reservation(); }) {
    if (decision.accepted) {
      const bool names_partition =
          turn.placement != nullptr &&
          !turn.placement->IsImported(decision.reservation.serial);
      response.set_reservation(
          FormatHandle(decision.reservation,
                       names_partition ? turn.partition : kNoPartition));
    }
  }
}

template <typename Request, typename Response>
absl::Status RunCharge(Method method, Turn& turn, const Request& request,
                       Response& response, bool with_limits) {
  Charges charges(1);
  charges[0].key = request.key();
  charges[0].tokens = request.tokens();
  charges[0].policy = request.policy();
  if (auto status = ReadAlso(request, charges); !status.ok()) return status;
  if (auto status = Decide(turn, method, {charges, request.request_id()});
      !status.ok()) {
    return status;
  }
  Write(turn, with_limits, response);
  return absl::OkStatus();
}

Method MethodOf(const v1::Operation& operation) {
  if (operation.has_spend()) return Method::kSpend;
  if (operation.has_remaining()) return Method::kRemaining;
  if (operation.has_reserve()) return Method::kReserve;
  if (operation.has_settle()) return Method::kSettle;
  return operation.has_record() ? Method::kRecord : Method::kBatch;
}

void Fail(const v1::Operation& operation, const absl::Status& status,
          Metrics& metrics, v1::Result& result) {
  metrics.CountError(MethodOf(operation), status.code());
  v1::Error& error = *result.mutable_error();
  error.set_code(status.raw_code());
  error.set_message(std::string(status.message()));
}

void ForeseeOne(const v1::Operation& operation, Lookahead& lookahead) {
  if (operation.has_spend()) return Foresee(operation.spend(), lookahead);
  if (operation.has_reserve()) return Foresee(operation.reserve(), lookahead);
  if (operation.has_record()) return Foresee(operation.record(), lookahead);
  if (operation.has_remaining()) Foresee(operation.remaining(), lookahead);
}

absl::Status RunOne(Turn& turn, const v1::Operation& operation,
                    v1::Result& result, bool with_limits, Duration waited) {
  if (!IsFact(operation)) {
    if (!turn.refusal.ok()) return turn.refusal;
    const std::chrono::milliseconds timeout(operation.timeout_ms());
    if (timeout.count() != 0 && waited >= timeout) {
      return absl::DeadlineExceededError(
          "it timed out in the queue, and was not applied");
    }
  }
  switch (operation.kind_case()) {
    case v1::Operation::kSpend:
      return Run(turn, operation.spend(), *result.mutable_spend(), with_limits);
    case v1::Operation::kRemaining:
      return Run(turn, operation.remaining(), *result.mutable_remaining(),
                 with_limits);
    case v1::Operation::kReserve:
      return Run(turn, operation.reserve(), *result.mutable_reserve(),
                 with_limits);
    case v1::Operation::kSettle:
      return Run(turn, operation.settle(), *result.mutable_settle());
    case v1::Operation::kRecord:
      return Run(turn, operation.record(), *result.mutable_record(),
                 with_limits);
    case v1::Operation::KIND_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError("the operation is empty");
}

}  // namespace

absl::Status Run(Turn& turn, const v1::SpendRequest& request,
                 v1::SpendResponse& response, bool with_limits) {
  return RunCharge(Method::kSpend, turn, request, response, with_limits);
}

absl::Status Run(Turn& turn, const v1::ReserveRequest& request,
                 v1::ReserveResponse& response, bool with_limits) {
  return RunCharge(Method::kReserve, turn, request, response, with_limits);
}

absl::Status Run(Turn& turn, const v1::RecordRequest& request,
                 v1::RecordResponse& response, bool with_limits) {
  return RunCharge(Method::kRecord, turn, request, response, with_limits);
}

absl::Status Run(Turn& turn, const v1::RemainingRequest& request,
                 v1::RemainingResponse& response, bool with_limits) {
  const Charge charge = {.key = request.key(), .policy = request.policy()};
  if (auto status = turn.ledger.Remaining(charge, turn.now, turn.decision);
      !status.ok()) {
    return status;
  }
  Write(turn, with_limits, response);
  return absl::OkStatus();
}

absl::Status Run(Turn& turn, const v1::SettleRequest& request,
                 v1::SettleResponse& response) {
  Charges restated;
  if (auto status = ReadAlso(request, restated); !status.ok()) return status;
  if (request.reservation().empty()) {
    return absl::InvalidArgumentError("`reservation` is missing");
  }
  const PartitionId named = PartitionOfHandle(request.reservation());
  const Handle handle = named == kNoPartition || named == turn.partition
                            ? ParseHandle(request.reservation())
                            : Handle{};
  if (auto status = turn.ledger.Settle({.reservation = handle,
                                        .tokens = request.tokens(),
                                        .restated = restated},
                                       turn.now, turn.decision);
      !status.ok()) {
    return status;
  }
  const Charge settled = {.key = {}, .tokens = request.tokens()};
  turn.Count(Method::kSettle, {&settled, 1});
  Write(turn, /*with_limits=*/false, response);
  return absl::OkStatus();
}

absl::Status Run(Turn& turn, const node::CheckRequest& request,
                 node::CheckResponse& response) {
  const Charge charge = {.key = request.key(),
                         .tokens = request.tokens(),
                         .policy = request.policy()};
  if (auto status = Decide(turn, Method::kSpend, {.charges = {&charge, 1}});
      !status.ok()) {
    return status;
  }
  response.set_accepted(turn.decision.accepted);
  response.set_exhausted(turn.decision.reason == Reason::kExhausted);
  WriteRateLimitHeaders(turn.decision, [&](auto name, auto value) {
    node::CheckResponse::Header& header = *response.add_headers();
    header.mutable_name()->assign(name);
    header.mutable_value()->assign(value);
  });
  return absl::OkStatus();
}

absl::Status Run(Turn& turn, const v1::BatchRequest& request,
                 v1::BatchResponse& response) {
  const Duration waited = std::chrono::steady_clock::now() - turn.submitted;
  response.mutable_results()->Reserve(request.operations_size());
  const auto count = static_cast<size_t>(request.operations_size());
  for (size_t i = 0; i < count; ++i) {
    turn.lookahead.Before(i, count, [&](size_t at) {
      ForeseeOne(request.operations(static_cast<int>(at)), turn.lookahead);
    });
    const v1::Operation& operation = request.operations(static_cast<int>(i));
    v1::Result& result = *response.add_results();
    const absl::Status status =
        RunOne(turn, operation, result, !request.omit_limits(), waited);
    if (!status.ok()) Fail(operation, status, turn.metrics, result);
  }
  return absl::OkStatus();
}

bool IsFact(const v1::Operation& operation) {
  return operation.has_settle() || operation.has_record();
}

std::string_view KeyOf(const v1::Operation& operation) {
  if (operation.has_spend()) return operation.spend().key();
  if (operation.has_reserve()) return operation.reserve().key();
  return operation.has_record() ? operation.record().key()
                                : operation.remaining().key();
}

void FailEach(const v1::BatchRequest& request, const absl::Status& error,
              Metrics& metrics, v1::BatchResponse& response) {
  for (const v1::Operation& operation : request.operations()) {
    Fail(operation, error, metrics, *response.add_results());
  }
}

}  // namespace tokenbudget

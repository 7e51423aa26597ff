#include "client/lib/call.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "boost/locale/utf.hpp"

namespace tokenbudget::client_internal {
namespace {

template <typename Request>
absl::Status CheckCharges(const Request& request, absl::Status status) {
  for (const v1::Charge& charge : request.also()) {
    status.Update(CheckUtf8({charge.key(), charge.policy()}));
  }
  return status;
}

template <typename Request>
absl::Status PrepareWrite(Request& request, RequestIds& ids) {
  absl::Status status =
      CheckUtf8({request.key(), request.policy(), request.request_id()});
  if (request.request_id().empty()) request.set_request_id(ids.Mint());
  return CheckCharges(request, std::move(status));
}

absl::Status PrepareOperation(v1::Operation& operation, RequestIds& ids) {
  switch (operation.kind_case()) {
    case v1::Operation::kSpend:
      return PrepareWrite(*operation.mutable_spend(), ids);
    case v1::Operation::kReserve:
      return PrepareWrite(*operation.mutable_reserve(), ids);
    case v1::Operation::kRecord:
      return PrepareWrite(*operation.mutable_record(), ids);
    case v1::Operation::kSettle:
      return CheckCharges(operation.settle(),
                          CheckUtf8({operation.settle().reservation()}));
    case v1::Operation::kRemaining:
      return CheckUtf8(
          {operation.remaining().key(), operation.remaining().policy()});
    case v1::Operation::KIND_NOT_SET:
      break;
  }
  return absl::OkStatus();
}

template <typename Response>
class CallWithCallback : public Call {
 public:
  explicit CallWithCallback(ClientCallback<Response>&& done)
      : done_(std::move(done)) {}

  void Fail(absl::Status status) override { Finish(std::move(status)); }

 protected:
  void Finish(absl::StatusOr<Response>&& outcome) {
    if (done_) done_(std::move(outcome));
  }

 private:
  ClientCallback<Response> done_;
};

// One operation. The last two parameters are its fields in Operation and
// Result.
template <typename Request, typename Response,
          Request* (v1::Operation::*kRequest)(),
          Response* (v1::Result::*kResponse)()>
class SingleCall final : public CallWithCallback<Response> {
 public:
  SingleCall(Request&& request, const ClientOptions& options,
             ClientCallback<Response>&& done)
      : CallWithCallback<Response>(std::move(done)) {
    *(operation_.*kRequest)() = std::move(request);
    this->omit_limits = options.omit_limits;
  }

  int size() const override { return 1; }
  v1::Operation& operation(int /*index*/) override { return operation_; }

  void Answer(ResultIterator results) override {
    v1::Result& result = *results;
    if (result.has_error()) {
      this->Fail(ToStatus(result.error()));
    } else {
      this->Finish(std::move(*(result.*kResponse)()));
    }
  }

 private:
  v1::Operation operation_;
};

class BatchCall final : public CallWithCallback<v1::BatchResponse> {
 public:
  BatchCall(v1::BatchRequest&& request,
            ClientCallback<v1::BatchResponse>&& done)
      : CallWithCallback(std::move(done)), request_(std::move(request)) {
    omit_limits = request_.omit_limits();
    open_.resize(request_.operations_size());
    std::iota(open_.begin(), open_.end(), 0);
  }

  int size() const override { return static_cast<int>(open_.size()); }
  v1::Operation& operation(int index) override {
    return *request_.mutable_operations(open_[index]);
  }

  void Answer(ResultIterator results) override {
    KeepAnswered(results);
    Finish(std::move(response_));
  }

  void KeepAnswered(ResultIterator results) override {
    while (response_.results_size() < request_.operations_size()) {
      response_.add_results();
    }
    for (const int index : open_)
      response_.mutable_results(index)->Swap(&*results++);
    std::erase_if(open_, [&](int index) {
      return !IsUnavailable(response_.results(index));
    });
  }

  // The caller needs the answers that came, a reservation's handle above all.
  void Fail(absl::Status status) override {
    if (size() == request_.operations_size()) return Finish(std::move(status));
    for (const int index : open_) {
      v1::Error& error = *response_.mutable_results(index)->mutable_error();
      error.set_code(status.raw_code());
      error.set_message(std::string(status.message()));
    }
    Finish(std::move(response_));
  }

 private:
  v1::BatchRequest request_;
  v1::BatchResponse response_;
  std::vector<int> open_;  // The operations that have no answer yet.
};

template <auto kRequest, auto kResponse, typename Request, typename Response>
CallPtr MakeSingle(Request& request, const ClientOptions& options,
                   ClientCallback<Response>& done) {
  return std::make_unique<SingleCall<Request, Response, kRequest, kResponse>>(
      std::move(request), options, std::move(done));
}

}  // namespace

RequestIds::RequestIds() {
  std::random_device random;
  high_ = random();
  low_ = std::uniform_int_distribution<uint64_t>()(random);
}

std::string RequestIds::Mint() {
  const uint64_t low = low_.fetch_add(1, std::memory_order_relaxed);
  std::array<char, 11> bytes;
  std::memcpy(bytes.data(), &low, sizeof low);
  std::memcpy(bytes.data() + sizeof low, &high_, bytes.size() - sizeof low);
  return absl::WebSafeBase64Escape({bytes.data(), bytes.size()});
}

void Call::Prepare(RequestIds& ids) {
  // An operation's tag, length and timeout take at most this much.
  constexpr size_t kFramingBytes = 11;
  for (int i = 0; i < size(); ++i) {
    refusal.Update(PrepareOperation(operation(i), ids));
    bytes += operation(i).ByteSizeLong() + kFramingBytes;
  }
  if (size() > kMaxMessageOperations) {
    refusal = absl::InvalidArgumentError(
        absl::StrCat("a batch holds at most ", kMaxMessageOperations,
                     " operations, not ", size()));
  } else if (bytes > kMaxMessageBytes) {
    refusal = absl::InvalidArgumentError(
        absl::StrCat("the request takes ", bytes, " bytes; the most is 4 MiB"));
  }
}

CallPtr MakeCall(v1::SpendRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::SpendResponse>&& done) {
  return MakeSingle<&v1::Operation::mutable_spend, &v1::Result::mutable_spend>(
      request, options, done);
}

CallPtr MakeCall(v1::RemainingRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::RemainingResponse>&& done) {
  return MakeSingle<&v1::Operation::mutable_remaining,
                    &v1::Result::mutable_remaining>(request, options, done);
}

CallPtr MakeCall(v1::ReserveRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::ReserveResponse>&& done) {
  return MakeSingle<&v1::Operation::mutable_reserve,
                    &v1::Result::mutable_reserve>(request, options, done);
}

CallPtr MakeCall(v1::SettleRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::SettleResponse>&& done) {
  return MakeSingle<&v1::Operation::mutable_settle,
                    &v1::Result::mutable_settle>(request, options, done);
}

CallPtr MakeCall(v1::RecordRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::RecordResponse>&& done) {
  return MakeSingle<&v1::Operation::mutable_record,
                    &v1::Result::mutable_record>(request, options, done);
}

CallPtr MakeCall(v1::BatchRequest&& request, const ClientOptions& /*options*/,
                 ClientCallback<v1::BatchResponse>&& done) {
  return std::make_unique<BatchCall>(std::move(request), std::move(done));
}

absl::Status ToStatus(const v1::Error& error) {
  return {error.code() == 0 ? absl::StatusCode::kUnknown
                            : static_cast<absl::StatusCode>(error.code()),
          error.message()};
}

absl::Status CheckUtf8(std::initializer_list<std::string_view> texts) {
  namespace utf = boost::locale::utf;
  const bool valid = std::ranges::all_of(texts, [](std::string_view text) {
    for (auto at = text.begin(); at != text.end();) {
      const utf::code_point next =
          utf::utf_traits<char>::decode(at, text.end());
      if (next == utf::illegal || next == utf::incomplete) return false;
    }
    return true;
  });
  return valid ? absl::OkStatus()
               : absl::InvalidArgumentError(
                     "keys, names, ids and handles must be UTF-8");
}

}  // namespace tokenbudget::client_internal

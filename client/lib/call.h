// A caller's request on its way through the client.

#ifndef CLIENT_LIB_CALL_H_
#define CLIENT_LIB_CALL_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "tokenbudget/client/options.h"
#include "tokenbudget/v1/budget.pb.h"

namespace tokenbudget::client_internal {

using Clock = Deadline::Clock;

// The server's limits on one message, less room for BatchRequest's own fields.
inline constexpr int kMaxMessageOperations = 1000;
inline constexpr size_t kMaxMessageBytes = (size_t{4} << 20) - 16;

// Counts up from a random 88-bit number, which is 15 characters of base64: the
// longest id that neither side has to allocate for. Any thread may call it.
class RequestIds {
 public:
  RequestIds();
  std::string Mint();

 private:
  uint32_t high_;
  std::atomic<uint64_t> low_;
};

using ResultIterator = google::protobuf::RepeatedPtrField<v1::Result>::iterator;

// In a cluster such an operation may have been applied, and only this client
// has its id, so it is sent again.
inline bool IsUnavailable(const v1::Result& result) {
  return result.error().code() ==
         static_cast<int>(absl::StatusCode::kUnavailable);
}

// Operations that travel together in one message, and the callback that waits
// for them. Exactly one of Answer and Fail is called, once.
class Call {
 public:
  virtual ~Call() = default;

  // Mints the missing request ids, sets `bytes`, and sets `refusal` if the call
  // would break the stream that it shares with others.
  void Prepare(RequestIds& ids);

  virtual int size() const = 0;
  virtual v1::Operation& operation(int index) = 0;
  // Takes one result for each operation.
  virtual void Answer(ResultIterator results) = 0;
  virtual void Fail(absl::Status status) = 0;
  // Takes one result for each operation, some of them Unavailable. It keeps the
  // others, and from then on has only the operations that must be sent again.
  virtual void KeepAnswered(ResultIterator /*results*/) {}

  absl::Status refusal;
  size_t bytes = 0;
  bool omit_limits = false;
  Clock::time_point deadline;
  std::optional<Clock::time_point> first_sent;
};

using CallPtr = std::unique_ptr<Call>;

CallPtr MakeCall(v1::SpendRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::SpendResponse>&& done);
CallPtr MakeCall(v1::RemainingRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::RemainingResponse>&& done);
CallPtr MakeCall(v1::ReserveRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::ReserveResponse>&& done);
CallPtr MakeCall(v1::SettleRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::SettleResponse>&& done);
CallPtr MakeCall(v1::RecordRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::RecordResponse>&& done);
CallPtr MakeCall(v1::BatchRequest&& request, const ClientOptions& options,
                 ClientCallback<v1::BatchResponse>&& done);

absl::Status ToStatus(const v1::Error& error);

// INVALID_ARGUMENT unless the text is UTF-8. Protobuf writes a string that is
// not, but refuses the whole message when reading it.
absl::Status CheckUtf8(std::initializer_list<std::string_view> texts);

}  // namespace tokenbudget::client_internal

#endif  // CLIENT_LIB_CALL_H_

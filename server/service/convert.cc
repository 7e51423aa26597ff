#include "server/service/convert.h"

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tokenbudget/internal/absl_view.h"

namespace tokenbudget {
namespace {

constexpr size_t kSerialDigits = 16;

}  // namespace

void Convert(Duration duration, google::protobuf::Duration& out) {
  constexpr int64_t kSecond = 1'000'000'000;
  out.set_seconds(duration.count() / kSecond);
  out.set_nanos(static_cast<int32_t>(duration.count() % kSecond));
}

v1::Reason Convert(Reason reason) {
  switch (reason) {
    case Reason::kExhausted:
      return v1::EXHAUSTED;
    case Reason::kAboveLimit:
      return v1::ABOVE_LIMIT;
    case Reason::kNegative:
      return v1::NEGATIVE;
    case Reason::kNone:
      break;
  }
  return v1::REASON_UNSPECIFIED;
}

v1::Meter Convert(Meter meter) {
  return meter == Meter::kTokens ? v1::TOKENS : v1::REQUESTS;
}

void Convert(const Decision& decision,
             google::protobuf::RepeatedPtrField<v1::LimitStatus>& out) {
  for (const LimitUsage& usage : decision.limits) {
    v1::LimitStatus& status = *out.Add();
    status.set_key_index(static_cast<int32_t>(usage.charge));
    status.set_policy(usage.policy->name);
    status.set_name(usage.limit->name);
    status.set_meter(Convert(usage.limit->meter));
    status.set_limit(usage.amount);
    Convert(usage.limit->window, *status.mutable_window());
    status.set_used(usage.used);
    status.set_remaining(usage.remaining());
    Convert(usage.reset_after, *status.mutable_reset_after());
    status.set_reason(Convert(usage.reason));
  }
}

std::string FormatHandle(Handle handle, PartitionId partition) {
  std::string text = absl::StrCat(absl::Hex(handle.serial, absl::kZeroPad16),
                                  absl::Hex(handle.slot));
  if (partition != kNoPartition) absl::StrAppend(&text, "-", partition);
  return text;
}

Handle ParseHandle(std::string_view text) {
  if (PartitionOfHandle(text) != kNoPartition) {
    text = text.substr(0, text.find('-'));
  }
  Handle handle;
  const bool parsed =
      text.size() > kSerialDigits &&
      absl::SimpleHexAtoi(AbslView(text.substr(0, kSerialDigits)),
                          &handle.serial) &&
      absl::SimpleHexAtoi(AbslView(text.substr(kSerialDigits)), &handle.slot);
  return parsed ? handle : Handle{};
}

PartitionId PartitionOfHandle(std::string_view text) {
  const size_t dash = text.find('-');
  PartitionId partition = 0;
  return dash != std::string_view::npos &&
                 absl::SimpleAtoi(AbslView(text.substr(dash + 1)), &partition)
             ? partition
             : kNoPartition;
}

}  // namespace tokenbudget

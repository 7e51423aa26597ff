#include "server/etcd/errors.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace tokenbudget::etcd {
namespace {

using enum absl::StatusCode;

enum class Cure { kNone, kAnotherMember, kLogin };

struct Known {
  const char* text;
  absl::StatusCode code;
  Cure cure;
};

// etcd's own client also tells these apart by their text.
constexpr Known kKnown[] = {
    {"etcdserver: no leader", kUnavailable, Cure::kAnotherMember},
    {"etcdserver: not capable", kUnavailable, Cure::kAnotherMember},
    {"etcdserver: too many requests", kUnavailable, Cure::kAnotherMember},
    {"rpc not supported for learner", kUnavailable, Cure::kAnotherMember},
    {"invalid auth token", kUnauthenticated, Cure::kLogin},
    {"user name is empty", kUnauthenticated, Cure::kLogin},
    {"revision of auth store is old", kUnauthenticated, Cure::kLogin},
    {"revision in header is old", kUnauthenticated, Cure::kLogin},
    {"authentication failed", kUnauthenticated, Cure::kNone},
    {"etcdserver: permission denied", kPermissionDenied, Cure::kNone},
    // A request far past etcd's limit, which gRPC calls RESOURCE_EXHAUSTED.
    {"received message larger than max", kInvalidArgument, Cure::kNone},
};

const Known* Find(absl::string_view message) {
  const Known* found = std::ranges::find_if(kKnown, [&](const Known& known) {
    return absl::StrContains(message, known.text);
  });
  return found == std::end(kKnown) ? nullptr : found;
}

Cure CureOf(const absl::Status& status) {
  const Known* known = status.ok() ? nullptr : Find(status.message());
  return known == nullptr ? Cure::kNone : known->cure;
}

}  // namespace

absl::Status Invalid(const std::string& message) {
  return absl::InvalidArgumentError(absl::StrCat("etcd: ", message));
}

absl::Status Translate(absl::StatusCode code, const std::string& message,
                       const std::string& address) {
  if (code == kOk) return absl::OkStatus();
  if (const Known* known = Find(message)) {
    code = known->code;
  } else if (code == kDeadlineExceeded || code == kCancelled ||
             code == kUnknown || code == kInternal) {
    // A timeout at either end, a dropped proposal or a member that is stopping.
    code = kUnavailable;
  }
  return {code, absl::StrCat("etcd: ", address, ": ", message)};
}

bool IsTurnedAway(const absl::Status& status) {
  return CureOf(status) == Cure::kAnotherMember;
}

bool NeedsLogin(const absl::Status& status) {
  return CureOf(status) == Cure::kLogin;
}

}  // namespace tokenbudget::etcd

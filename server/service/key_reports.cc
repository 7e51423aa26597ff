#include "server/service/key_reports.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/service/convert.h"

namespace tokenbudget {
namespace {

constexpr int kMaxKeysListed = 1000;
// Each takes some tens of microseconds.
constexpr size_t kKeysScannedPerTurn = 1024;
constexpr size_t kKeysDescribedPerTurn = 32;

absl::Status CheckCount(const char* field, int count) {
  if (count >= 0 && count <= kMaxKeysListed) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("`", field, "` must be from 1 to ", kMaxKeysListed));
}

class ListScan {
 public:
  ListScan(const v1::ListKeysRequest& request, v1::ListKeysResponse& response)
      : request_(request), response_(response) {}

  absl::Status operator()(Turn& turn) {
    if (!cursor_) {
      if (auto status = Start(); !status.ok()) return status;
    }
    const int page_size =
        request_.page_size() > 0 ? request_.page_size() : kDefaultPageSize;
    const auto room = static_cast<size_t>(page_size - response_.keys_size());
    std::vector<std::string> keys;
    cursor_ = turn.ledger.Scan(
        *cursor_, kKeysScannedPerTurn, request_.prefix(), turn.now,
        [&](std::string_view key, int64_t /*held_tokens*/) {
          keys.emplace_back(key);
          return keys.size() < std::min(room, kKeysDescribedPerTurn);
        });
    for (const std::string& key : keys) {
      if (auto status = DescribeKey(turn, key, {}, *response_.add_keys());
          !status.ok()) {
        return status;
      }
    }
    turn.again = cursor_ && keys.size() < room;
    if (cursor_ && !turn.again) {
      response_.set_next_page_token(absl::StrCat(*cursor_));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Start() {
    cursor_ = 0;
    if (!request_.page_token().empty() &&
        !absl::SimpleAtoi(request_.page_token(), &*cursor_)) {
      return absl::InvalidArgumentError("`page_token` is not from this server");
    }
    return CheckCount("page_size", request_.page_size());
  }

  const v1::ListKeysRequest& request_;
  v1::ListKeysResponse& response_;
  std::optional<uint32_t> cursor_;
};

class TopScan {
 public:
  TopScan(const v1::TopKeysRequest& request, v1::TopKeysResponse& response)
      : request_(request), response_(response) {}

  absl::Status operator()(Turn& turn) {
    if (auto status = CheckCount("count", request_.count()); !status.ok()) {
      return status;
    }
    if (cursor_) {
      cursor_ = turn.ledger.Scan(
          *cursor_, kKeysScannedPerTurn, request_.prefix(), turn.now,
          [&](std::string_view key, int64_t held_tokens) {
            Consider(key, held_tokens);
            return true;
          });
    }
    for (size_t i = 0; !cursor_ && i < kKeysDescribedPerTurn && !top_.empty();
         ++i) {
      const std::string key = top_.extract(top_.begin()).value().second;
      // A key that was freed and came back during the scan is seen twice.
      if (!described_.insert(key).second) continue;
      if (auto status = DescribeKey(turn, key, {}, *response_.add_keys());
          !status.ok()) {
        return status;
      }
    }
    turn.again = cursor_ || !top_.empty();
    // The amounts have moved on since the scan.
    if (!turn.again) SortByHeldTokens(response_);
    return absl::OkStatus();
  }

 private:
  void Consider(std::string_view key, int64_t held_tokens) {
    const int count =
        request_.count() > 0 ? request_.count() : kDefaultTopCount;
    if (std::cmp_equal(top_.size(), count)) {
      if (-held_tokens >= top_.rbegin()->first) return;
      top_.erase(std::prev(top_.end()));
    }
    top_.emplace(-held_tokens, key);
  }

  const v1::TopKeysRequest& request_;
  v1::TopKeysResponse& response_;
  std::optional<uint32_t> cursor_ = 0;
  // Amounts are negated, so that the heaviest comes first.
  std::set<std::pair<int64_t, std::string>> top_;
  absl::flat_hash_set<std::string> described_;
};

}  // namespace

void SortByHeldTokens(v1::TopKeysResponse& response) {
  std::stable_sort(response.mutable_keys()->pointer_begin(),
                   response.mutable_keys()->pointer_end(),
                   [](const v1::KeyStatus* a, const v1::KeyStatus* b) {
                     return a->held_tokens() > b->held_tokens();
                   });
}

absl::Status DescribeKey(Turn& turn, std::string_view key,
                         std::string_view policy, v1::KeyStatus& out) {
  KeyStatus status;
  if (auto error = turn.ledger.Inspect(key, policy, turn.now, status);
      !error.ok()) {
    return error;
  }
  out.set_key(std::string(key));
  if (!status.usage.limits.empty()) {
    out.set_policy(status.usage.limits[0].policy->name);
    out.set_remaining(status.usage.remaining);
  }
  out.set_debt(status.usage.debt);
  Convert(status.usage, *out.mutable_limits());
  out.set_held_tokens(status.held_tokens);
  out.set_events(static_cast<int64_t>(status.events));
  Convert(status.retention, *out.mutable_retention());
  if (status.override != nullptr) {
    out.mutable_override()->set_policy(status.override->policy);
    for (const auto& [name, amount] : status.override->amounts) {
      (*out.mutable_override()->mutable_amounts())[name] = amount;
    }
  }
  return absl::OkStatus();
}

std::function<absl::Status(Turn&)> ScanFor(const v1::ListKeysRequest& request,
                                           v1::ListKeysResponse& response) {
  return ListScan(request, response);
}

std::function<absl::Status(Turn&)> ScanFor(const v1::TopKeysRequest& request,
                                           v1::TopKeysResponse& response) {
  return TopScan(request, response);
}

}  // namespace tokenbudget

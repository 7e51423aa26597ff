#ifndef TESTS_ETCD_SUPPORT_H_
#define TESTS_ETCD_SUPPORT_H_

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "server/etcd/client.h"
#include "tests/support/etcd_cluster.h"
#include "tests/support/eventually.h"
#include "tests/support/messages.h"
#include "tests/support/must.h"

namespace tokenbudget::etcd {

// Long enough that a loaded machine does not pass it.
inline constexpr Duration kPatient = std::chrono::seconds(30);
inline constexpr Duration kBrief = std::chrono::milliseconds(500);

MATCHER_P2(FailsWith, code, text, "") {
  return arg.code() == code && arg.message().substr(0, 6) == "etcd: " &&
         std::string(arg.message()).find(text) != std::string::npos;
}

inline std::unique_ptr<Client> Connect(Options options,
                                       Duration timeout = kPatient) {
  options.timeout = timeout;
  return Must(Client::Create(options));
}

inline absl::StatusOr<pb::TxnResponse> Put(Client& client,
                                           const std::string& key,
                                           const std::string& value = "",
                                           int64_t lease = 0) {
  pb::TxnRequest request;
  pb::PutRequest& put = *request.add_success()->mutable_request_put();
  put.set_key(key);
  put.set_value(value);
  put.set_lease(lease);
  return client.Txn(request);
}

inline absl::StatusOr<pb::RangeResponse> Get(Client& client,
                                             const std::string& key) {
  pb::RangeRequest request;
  request.set_key(key);
  return client.Range(request);
}

// Watches the keys under "k/" from `revision` on.
inline pb::WatchCreateRequest From(int64_t revision) {
  return Parse<pb::WatchCreateRequest>(
      absl::StrCat("key: 'k/' range_end: 'k0' start_revision: ", revision));
}

// What a watch from `request` on ends with, which is ABORTED at an event.
inline absl::Status FirstEvent(Client& client,
                               const pb::WatchCreateRequest& request,
                               Duration idle = kPatient) {
  return client.Watch(request, idle, {}, [](pb::WatchResponse&) {
    return absl::AbortedError("an event");
  });
}

// One call of Watch, on a thread of its own.
class Watching {
 public:
  Watching(Client& client, const pb::WatchCreateRequest& request)
      : thread_([this, &client, request](const std::stop_token& stop) {
          status_ = client.Watch(request, Duration::max(), stop,
                                 [this](auto& news) { return Note(news); });
        }) {}

  // Waits for that many events. A deleted key has "-" before it.
  std::vector<std::string> Keys(size_t count) {
    std::vector<std::string> keys;
    Eventually([&] {
      const std::lock_guard lock(mutex_);
      keys = keys_;
      return keys.size() >= count;
    });
    return keys;
  }

  absl::Status Stop() {
    thread_ = {};
    return status_;
  }

 private:
  absl::Status Note(const pb::WatchResponse& news) {
    const std::lock_guard lock(mutex_);
    for (const pb::Event& event : news.events()) {
      keys_.push_back((event.type() == pb::Event::DELETE ? "-" : "") +
                      event.kv().key());
    }
    return absl::OkStatus();
  }

  std::mutex mutex_;
  std::vector<std::string> keys_;
  absl::Status status_;
  std::jthread thread_;
};

}  // namespace tokenbudget::etcd

#endif  // TESTS_ETCD_SUPPORT_H_

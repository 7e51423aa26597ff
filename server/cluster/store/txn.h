#ifndef SERVER_CLUSTER_STORE_TXN_H_
#define SERVER_CLUSTER_STORE_TXN_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "server/etcd/client.h"

namespace tokenbudget::cluster {

// Builds one etcd transaction.
class Txn {
 public:
  // The key was last written at `revision`; with 0, it is absent.
  Txn& IfRevision(std::string key, int64_t revision) {
    Compare(std::move(key), etcd::pb::Compare::MOD).set_mod_revision(revision);
    return *this;
  }
  Txn& IfValue(std::string key, std::string value) {
    Compare(std::move(key), etcd::pb::Compare::VALUE)
        .set_value(std::move(value));
    return *this;
  }
  Txn& Put(std::string key, std::string value, int64_t lease = 0) {
    etcd::pb::PutRequest& put = *request_.add_success()->mutable_request_put();
    put.set_key(std::move(key));
    put.set_value(std::move(value));
    put.set_lease(lease);
    return *this;
  }
  // One key, or with `end` those from `key` up to it.
  Txn& Delete(std::string key, std::string end = {}) {
    auto& range = *request_.add_success()->mutable_request_delete_range();
    range.set_key(std::move(key));
    range.set_range_end(std::move(end));
    return *this;
  }
  Txn& Get(std::string key) {
    request_.add_success()->mutable_request_range()->set_key(std::move(key));
    return *this;
  }

  // ABORTED if a condition does not hold. After any other error it is unknown
  // whether it applied, or still will.
  absl::StatusOr<etcd::pb::TxnResponse> Commit(etcd::Client& client) const {
    absl::StatusOr<etcd::pb::TxnResponse> response = client.Txn(request_);
    if (response.ok() && !response->succeeded()) {
      return absl::AbortedError("it has changed in etcd, or its lease ran out");
    }
    return response;
  }

 private:
  etcd::pb::Compare& Compare(std::string key,
                             etcd::pb::Compare::CompareTarget target) {
    etcd::pb::Compare& compare = *request_.add_compare();
    compare.set_key(std::move(key));
    compare.set_result(etcd::pb::Compare::EQUAL);
    compare.set_target(target);
    return compare;
  }

  etcd::pb::TxnRequest request_;
};

// A stored message. It is empty, with revision 0, if its key is absent.
template <typename Message>
struct Stored {
  // DATA_LOSS if it does not parse.
  absl::Status Read(const etcd::pb::KeyValue& entry) {
    revision = entry.mod_revision();
    return value.ParseFromString(entry.value())
               ? absl::OkStatus()
               : absl::DataLossError(entry.key() + " in etcd is damaged");
  }
  // From the transaction's operation `index`, which is a Get.
  absl::Status Read(const etcd::pb::TxnResponse& response, int index) {
    const auto& found = response.responses(index).response_range().kvs();
    return found.empty() ? absl::OkStatus() : Read(found[0]);
  }

  Message value;
  int64_t revision = 0;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_TXN_H_

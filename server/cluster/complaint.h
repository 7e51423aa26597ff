#ifndef SERVER_CLUSTER_COMPLAINT_H_
#define SERVER_CLUSTER_COMPLAINT_H_

#include <chrono>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "server/log/log.h"

namespace tokenbudget::cluster {

// Logs the failures of something that is tried again and again: the first at
// once, then one every few seconds. One thread at a time.
class Complaint {
 public:
  explicit Complaint(std::string what) : what_(std::move(what)) {}

  // Returns whether the status is OK. Being cancelled is not logged.
  bool Check(const absl::Status& status) {
    if (status.ok() || absl::IsCancelled(status)) return status.ok();
    if (const auto now = std::chrono::steady_clock::now(); now >= next_) {
      next_ = now + std::chrono::seconds(10);
      LogWarning(absl::StrCat(what_, ": ", status.message()));
    }
    return false;
  }

 private:
  std::string what_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_COMPLAINT_H_

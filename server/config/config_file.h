#ifndef SERVER_CONFIG_CONFIG_FILE_H_
#define SERVER_CONFIG_CONFIG_FILE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/config/write_monitor.h"

namespace tokenbudget {

// Decides when a changed config file is whole enough to load. YAML that is cut
// short is often valid, so parsing cannot tell; docs/policies.md gives the
// rules. Not thread-safe. It has no clock: time is counted in calls of Poll.
class ConfigFile {
 public:
  // The polls in a row that must see no change before the file is read.
  static constexpr int kQuietPolls = 3;

  // May refuse a config that is sound in itself.
  using Check = std::function<absl::Status(const Config&)>;

  // `in_force` is what LoadConfig gave for `path`. A change since is noticed.
  ConfigFile(std::string path, const Config& in_force, Check check = nullptr);

  // The new config or the reason to keep the old one, once for each change.
  // While nothing changes it costs a few system calls.
  std::optional<absl::StatusOr<Config>> Poll();

  // Loads the file now, changed or not, taking the caller's word that it is
  // whole unless a writer still has it open.
  absl::StatusOr<Config> Load();

 private:
  // What stat() says of the file. All zero if it is missing.
  struct Stamp {
    uint64_t device = 0;
    uint64_t inode = 0;
    int64_t size = 0;
    int64_t changed_seconds = 0;
    int64_t changed_nanos = 0;
    bool special = false;  // A pipe, say, which cannot be read twice.

    bool operator==(const Stamp&) const = default;
  };

  // Returns whether the file has changed since the last look.
  bool Look();
  absl::StatusOr<std::string> ReadWhole();
  absl::Status CheckUnprompted(const std::string& text) const;
  absl::StatusOr<Config> Adopt(absl::StatusOr<std::string> text);

  const std::string path_;
  const Check check_;
  WriteMonitor monitor_;
  Stamp stamp_;
  std::shared_ptr<const std::string> text_in_force_;
  uint64_t inode_in_force_ = 0;
  int polls_to_wait_ = kQuietPolls;  // Zero once the change is dealt with.
  bool writing_ = false;
  bool refused_ = false;  // Whether the last answer was an error.
};

}  // namespace tokenbudget

#endif  // SERVER_CONFIG_CONFIG_FILE_H_

#include "server/config/config_file.h"

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/config/config.h"
#include "tokenbudget/internal/absl_view.h"

namespace tokenbudget {
namespace {

std::string_view Content(const std::string& text) {
  return StdView(absl::StripTrailingAsciiWhitespace(text));
}

// The sign that the writer of `text` stopped early, or null.
const char* SignOfCut(const std::string& text, const std::string& previous) {
  const std::string_view now = Content(text);
  const std::string_view before = Content(previous);
  if (now == before) return nullptr;
  if (before.ends_with("\n...")) {
    return now.ends_with("\n...") ? nullptr : "it has lost its closing `...`";
  }
  if (previous.starts_with(text))
    return "it is only the start of the previous one";
  if (previous.ends_with('\n') && !text.ends_with('\n')) {
    return "its last line is unfinished";
  }
  return nullptr;
}

}  // namespace

ConfigFile::ConfigFile(std::string path, const Config& in_force, Check check)
    : path_(std::move(path)),
      check_(std::move(check)),
      monitor_(path_),
      text_in_force_(in_force.text) {
  Look();
  inode_in_force_ = stamp_.inode;
}

std::optional<absl::StatusOr<Config>> ConfigFile::Poll() {
  if (Look() || stamp_.special || polls_to_wait_ == 0) return std::nullopt;
  if (--polls_to_wait_ > 0) return std::nullopt;
  absl::StatusOr<std::string> text = ReadWhole();
  if (polls_to_wait_ > 0) return std::nullopt;  // It changed under the read.
  if (text.ok()) {
    if (!refused_ && *text == *text_in_force_) {
      inode_in_force_ = stamp_.inode;
      return std::nullopt;
    }
    if (auto status = CheckUnprompted(*text); !status.ok()) text = status;
  }
  return Adopt(std::move(text));
}

absl::StatusOr<Config> ConfigFile::Load() {
  Look();
  polls_to_wait_ = 0;
  return Adopt(ReadWhole());
}

bool ConfigFile::Look() {
  Stamp stamp;
  if (struct stat info{}; stat(path_.c_str(), &info) == 0) {
    stamp = {.device = info.st_dev,
             .inode = info.st_ino,
             .size = info.st_size,
             .changed_seconds = info.st_ctim.tv_sec,
             .changed_nanos = info.st_ctim.tv_nsec,
             .special = !S_ISREG(info.st_mode)};
  }
  const bool changed =
      monitor_.Update() || monitor_.writing() != writing_ || stamp != stamp_;
  stamp_ = stamp;
  writing_ = monitor_.writing();
  if (changed) polls_to_wait_ = kQuietPolls;
  return changed;
}

absl::StatusOr<std::string> ConfigFile::ReadWhole() {
  if (stamp_.special) {
    return absl::FailedPreconditionError(
        path_ + ": only a regular file can be reloaded");
  }
  absl::StatusOr<std::string> text = ReadConfigText(path_);
  if (Look() || writing_) {
    return absl::FailedPreconditionError(
        path_ +
        ": still being written; it will load once its writer closes it");
  }
  return text;
}

absl::Status ConfigFile::CheckUnprompted(const std::string& text) const {
  // A rename or a swapped link is the writer's word that the file is whole.
  if (!monitor_.written() && stamp_.inode != inode_in_force_) {
    return absl::OkStatus();
  }
  const char* sign = monitor_.watching() ? SignOfCut(text, *text_in_force_)
                                         : "inotify is not available to tell";
  if (sign == nullptr) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(path_, ": the file may be half-written: ", sign,
                   "; if it is whole, run `budgetctl reload` or send SIGHUP"));
}

absl::StatusOr<Config> ConfigFile::Adopt(absl::StatusOr<std::string> text) {
  absl::StatusOr<Config> config =
      text.ok() ? ParseConfig(*std::move(text), path_) : text.status();
  if (config.ok() && check_) {
    if (auto status = check_(*config); !status.ok()) config = status;
  }
  refused_ = !config.ok();
  if (config.ok()) {
    text_in_force_ = config->text;
    inode_in_force_ = stamp_.inode;
  }
  return config;
}

}  // namespace tokenbudget

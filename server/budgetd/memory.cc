#include "server/budgetd/memory.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "server/budgetd/options.h"

namespace tokenbudget {
namespace {

size_t PageBytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace

size_t AvailableMemory() {
  size_t least = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * PageBytes();
  // A line is "0::/path" for cgroup v2 and "N:memory:/path" for v1. Any
  // ancestor may set the limit, and a container sees its own group as the root.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool v2 = line.starts_with("0::");
    if (!v2 && line.find(":memory:") == std::string::npos) continue;
    std::filesystem::path group =
        v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (const auto& part :
         std::filesystem::path("." + line.substr(line.find(":/") + 1))) {
      group /= part;
      size_t limit = 0;
      if (std::ifstream(group /
                        (v2 ? "memory.max" : "memory.limit_in_bytes")) >>
          limit) {
        least = std::min(least, limit);
      }
    }
  }
  return least;
}

size_t LedgerShare(const ServerOptions& options) {
  const size_t memory = options.max_memory / 4 * 3;
  // Compaction builds a second copy.
  if (!options.cluster) return options.journal ? memory / 2 : memory;
  // etcd holds two snapshots and a log at times, with history and free pages.
  return std::min(memory / 2, options.cluster->quota / 8) /
         options.cluster->partitions;
}

size_t ResidentBytes() {
  size_t total_pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * PageBytes();
}

}  // namespace tokenbudget

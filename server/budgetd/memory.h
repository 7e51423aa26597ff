#ifndef SERVER_BUDGETD_MEMORY_H_
#define SERVER_BUDGETD_MEMORY_H_

// How much memory the process has, and how --max-memory is shared out.

#include <algorithm>
#include <cstddef>

namespace tokenbudget {

struct ServerOptions;

// The machine's memory, or the limit of the process's cgroup if that is less.
size_t AvailableMemory();
size_t ResidentBytes();

// The state of the ledger, or of each partition's.
size_t LedgerShare(const ServerOptions& options);
// Calls in flight on one port. The floor leaves room for a few of the largest
// messages.
inline size_t BufferShare(size_t max_memory, size_t ports) {
  return std::max(max_memory / 4 / ports, size_t{32} << 20);
}

}  // namespace tokenbudget

#endif  // SERVER_BUDGETD_MEMORY_H_

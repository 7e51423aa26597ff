#ifndef TESTS_FAULTS_CLIENTS_H_
#define TESTS_FAULTS_CLIENTS_H_

#include <array>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/partition/placement.h"
#include "tests/faults/judge.h"
#include "tests/faults/nodes.h"

namespace tokenbudget::faults {

// A config under which the clients' calls are often denied. Its longer windows
// outlast any fault.
extern const char* const kPolicies;

// Threads that call the nodes at random, and note what they are told. Each
// keeps to one node, except to retry, so the others go on while one is stuck.
// Some wait out any fault, and some give up after a second.
class Clients {
 public:
  Clients(const Nodes& nodes, int partitions, uint64_t seed);

  // Waits until each node other than `except` has answered new calls on every
  // partition. False if that does not happen.
  bool AwaitService(int except = -1);

  // Runs `action` while no call is under way.
  void AtRest(const std::function<void()>& action);
  // Starts many calls on one node, which wait as long as it takes.
  void Flood(int node);

  // Ends the threads, and returns each partition's attempts.
  std::vector<std::vector<Attempt>> Finish();

 private:
  class Client;

  struct Ticket {
    std::string tag;
    int64_t serial;
  };
  // The tags in use change now and then, which keeps each one's history short.
  Ticket Draw(uint64_t random);
  void Begin();
  void End(const Attempt& attempt, int node);

  const Nodes& nodes_;
  const Placement placement_;
  const uint64_t seed_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool resting_ = false;
  int under_way_ = 0;
  int64_t serial_ = 0;
  std::vector<std::vector<Attempt>> attempts_;
  Duration counted_from_{};
  std::vector<std::array<int, kNodes>> answers_;  // By partition.
  std::vector<std::jthread> threads_;
};

}  // namespace tokenbudget::faults

#endif  // TESTS_FAULTS_CLIENTS_H_

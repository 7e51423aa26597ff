#ifndef TESTS_SUPPORT_FAULTY_PROXY_H_
#define TESTS_SUPPORT_FAULTY_PROXY_H_

#include <atomic>
#include <mutex>
#include <string>
#include <thread>

#include "tests/support/loopback.h"

namespace tokenbudget {

// A loopback TCP proxy for gRPC without TLS. It loses or delays replies after
// the server has acted on the requests, or falls silent. Thread-safe.
class FaultyProxy {
 public:
  explicit FaultyProxy(std::string server = "");

  const std::string& address() const { return listener_.address(); }

  // Cuts the connections and sends later ones to `server`, a loopback address.
  // With none, they are closed at once.
  void SwitchTo(std::string server);

  // Cuts the connection in place of every nth reply; 0 for never.
  void DropEvery(int nth) { drop_every_ = nth; }
  // Keeps replies back until it is called with false.
  void Hold(bool hold) { hold_ = hold; }
  // Passes nothing either way, like a broken network, until it is called with
  // false. What was sent meanwhile then arrives late.
  void Silence(bool silent) { silent_ = silent; }

  // The replies (HTTP/2 DATA frames) that have reached the proxy.
  int replies() const { return replies_; }
  int connections() const { return connections_; }

 private:
  void Run(const std::stop_token& stop);
  void Relay(int client, int server, int route, const std::stop_token& stop);
  // Moves whole frames to `passed`. False if the connection is to be cut.
  bool Filter(std::string& arrived, std::string& passed);

  const LoopbackPort listener_;
  std::mutex mutex_;
  std::string server_;
  std::atomic<int> route_ = 0;  // Counts the calls of SwitchTo.
  std::atomic<bool> silent_ = false;
  std::atomic<int> drop_every_ = 0;
  std::atomic<bool> hold_ = false;
  std::atomic<int> replies_ = 0;
  std::atomic<int> connections_ = 0;
  std::jthread thread_;
};

}  // namespace tokenbudget

#endif  // TESTS_SUPPORT_FAULTY_PROXY_H_

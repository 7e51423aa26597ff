#ifndef TESTS_SUPPORT_LOOPBACK_H_
#define TESTS_SUPPORT_LOOPBACK_H_

#include <string>

namespace tokenbudget {

// A free loopback port, bound but not listening. While this lives, the kernel
// gives the port to nobody who asks for a free one, yet a server that sets
// SO_REUSEADDR can listen on it by number, and again after a restart.
class LoopbackPort {
 public:
  LoopbackPort();
  LoopbackPort(const LoopbackPort&) = delete;
  LoopbackPort& operator=(const LoopbackPort&) = delete;
  ~LoopbackPort();

  int fd() const { return fd_; }
  const std::string& address() const { return address_; }

 private:
  int fd_;
  std::string address_;
};

// A blocking socket connected to the port of `address`, or -1.
int ConnectToLoopback(const std::string& address);

}  // namespace tokenbudget

#endif  // TESTS_SUPPORT_LOOPBACK_H_

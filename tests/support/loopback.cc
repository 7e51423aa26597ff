#include "tests/support/loopback.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>

namespace tokenbudget {
namespace {

sockaddr_in Loopback(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  return address;
}

int NewSocket() {
  const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return fd;
}

}  // namespace

LoopbackPort::LoopbackPort() : fd_(NewSocket()) {
  sockaddr_in bound = Loopback(0);
  auto* generic = reinterpret_cast<sockaddr*>(&bound);
  socklen_t size = sizeof bound;
  const int on = 1;
  if (bind(fd_, generic, size) != 0 || getsockname(fd_, generic, &size) != 0 ||
      setsockopt(fd_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    throw std::runtime_error("there is no free port");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(bound.sin_port));
}

LoopbackPort::~LoopbackPort() { close(fd_); }

int ConnectToLoopback(const std::string& address) {
  const int fd = NewSocket();
  sockaddr_in to = Loopback(std::stoi(address.substr(address.rfind(':') + 1)));
  if (connect(fd, reinterpret_cast<sockaddr*>(&to), sizeof to) == 0) return fd;
  close(fd);
  return -1;
}

}  // namespace tokenbudget

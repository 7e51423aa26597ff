#include "tests/support/faulty_proxy.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

namespace tokenbudget {
namespace {

constexpr int kPollMs = 10;

bool Receive(const pollfd& from, std::string& bytes) {
  if (from.revents == 0) return true;
  std::array<char, 65536> buffer;
  const ssize_t size = read(from.fd, buffer.data(), buffer.size());
  if (size > 0) bytes.append(buffer.data(), size);
  return size > 0;
}

bool Send(int to, std::string& bytes) {
  const std::string all = std::exchange(bytes, "");
  return send(to, all.data(), all.size(), MSG_NOSIGNAL) == std::ssize(all);
}

}  // namespace

FaultyProxy::FaultyProxy(std::string server) : server_(std::move(server)) {
  if (listen(listener_.fd(), 16) != 0) {
    throw std::runtime_error("the proxy cannot listen");
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void FaultyProxy::SwitchTo(std::string server) {
  const std::lock_guard lock(mutex_);
  server_ = std::move(server);
  ++route_;
}

void FaultyProxy::Run(const std::stop_token& stop) {
  std::vector<std::jthread> relays;
  while (!stop.stop_requested()) {
    pollfd waiting{listener_.fd(), POLLIN, 0};
    if (poll(&waiting, 1, kPollMs) <= 0) continue;
    const int client = accept4(waiting.fd, nullptr, nullptr, SOCK_CLOEXEC);
    const std::lock_guard lock(mutex_);
    const int server = server_.empty() ? -1 : ConnectToLoopback(server_);
    ++connections_;
    if (server < 0) {
      close(client);
      continue;
    }
    relays.emplace_back([this, client, server, route = route_.load(), &stop] {
      Relay(client, server, route, stop);
      close(server);
      close(client);
    });
  }
}

void FaultyProxy::Relay(int client, int server, int route,
                        const std::stop_token& stop) {
  std::string requests;
  std::string arrived;
  std::string passed;
  while (!stop.stop_requested()) {
    std::array<pollfd, 2> ends = {{{client, POLLIN, 0}, {server, POLLIN, 0}}};
    poll(ends.data(), ends.size(), kPollMs);
    if (route != route_) return;
    if (silent_) {
      std::this_thread::sleep_for(std::chrono::milliseconds(kPollMs));
    } else if (!Receive(ends[0], requests) || !Send(server, requests) ||
               !Receive(ends[1], arrived) || !Filter(arrived, passed) ||
               (!hold_ && !Send(client, passed))) {
      return;
    }
  }
}

bool FaultyProxy::Filter(std::string& arrived, std::string& passed) {
  // A frame starts with a 24-bit length and a type, which is 0 for DATA.
  constexpr size_t kHeaderBytes = 9;
  const auto byte = [&](int i) -> size_t {
    return static_cast<uint8_t>(arrived[i]);
  };
  while (arrived.size() >= kHeaderBytes) {
    const size_t size = kHeaderBytes + (byte(0) << 16 | byte(1) << 8 | byte(2));
    if (arrived.size() < size) break;
    if (byte(3) == 0) {
      const int nth = drop_every_;
      const int count = ++replies_;
      if (nth > 0 && count % nth == 0) return false;
    }
    passed.append(arrived, 0, size);
    arrived.erase(0, size);
  }
  return true;
}

}  // namespace tokenbudget

// The load generator: one thread, one epoll loop, and requests that are all
// encoded before the clock starts.

#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <deque>
#include <iostream>
#include <vector>

#include "tests/bench/service/load/api.h"
#include "tests/bench/service/load/fail.h"
#include "tests/bench/service/load/socket.h"

namespace tokenbudget::bench {
namespace {

constexpr std::chrono::seconds kLongestSilence(10);

// One cycle of the traffic, handed out round and round.
class Requests {
 public:
  Requests(const Api& api, const Options& options) {
    Traffic traffic(options);
    for (size_t spends = 0; spends < traffic.cycle(); spends += options.batch) {
      bytes_ += api.encode(traffic, options);
      bounds_.push_back(bytes_.size());
    }
  }

  std::string_view Next() {
    if (++next_ == bounds_.size()) next_ = 1;
    return std::string_view(bytes_).substr(bounds_[next_ - 1],
                                           bounds_[next_] - bounds_[next_ - 1]);
  }

 private:
  std::string bytes_;
  std::vector<size_t> bounds_ = {0};
  size_t next_ = 0;
};

struct Connection {
  Connection(uint16_t port, SSL_CTX* tls) : socket(port, tls) {}

  Socket socket;
  std::unique_ptr<Protocol> protocol;
  std::string unwritten;
  bool awaits_room = false;
  int free_slots = 0;  // In a closed loop, how many calls it may start.
};

class Generator {
 public:
  explicit Generator(const Options& options)
      : options_(options),
        api_(FindApi(options)),
        requests_(api_, options),
        tls_(NewTlsContext(options.ca_file, /*http2=*/!api_.path.empty())) {
    for (int i = 0; i < options.connections; ++i) Connect();
    for (int i = 0; i < options.in_flight; ++i) {
      ++connections_[i % connections_.size()].free_slots;
    }
  }
  ~Generator() { close(epoll_); }

  std::string Run() {
    tally_.emplace(options_);
    last_heard_ = now_ = tally_->start();
    for (Connection& connection : connections_) Refill(connection);
    while (MayStart(open_loop() ? NextDue() : now_) || answered_ < started_) {
      if (open_loop()) StartDueCalls();
      Poll();
    }
    return tally_->FinishAsJson();
  }

 private:
  bool open_loop() const { return options_.rate > 0; }

  void Connect() {
    const std::vector<uint16_t>& ports = options_.ports;
    Connection& connection = connections_.emplace_back(
        ports[connections_.size() % ports.size()], tls_.get());
    Protocol::Setup setup;
    setup.path = api_.path;
    setup.tls = tls_ != nullptr;
    setup.on_reply = [this, &connection](std::string_view reply, Time due) {
      tally_->Add(due, now_, api_.accepted(reply, options_));
      Answered(connection);
    };
    if (options_.outage) {
      setup.on_unavailable = [this, &connection] {
        tally_->AddUnavailable();
        Answered(connection);
      };
    }
    connection.protocol = api_.connect(std::move(setup));
    Watch(connection, EPOLL_CTL_ADD);
  }

  void Answered(Connection& connection) {
    last_heard_ = now_;
    ++answered_;
    ++connection.free_slots;
  }

  void Watch(Connection& connection, int operation) const {
    epoll_event event{connection.awaits_room ? EPOLLIN | EPOLLOUT : +EPOLLIN,
                      {.ptr = &connection}};
    if (epoll_ctl(epoll_, operation, connection.socket.fd(), &event) != 0) {
      Fail("cannot poll a connection");
    }
  }

  bool MayStart(Time due) const {
    return due < tally_->end() &&
           (options_.calls == 0 || started_ < options_.calls);
  }

  void Start(Connection& connection, Time due) {
    if (answered_ == started_) last_heard_ = now_;
    ++started_;
    connection.protocol->Send(requests_.Next(), due);
  }

  // The schedule is fixed beforehand. A call that leaves late is still timed
  // from when it was due.
  Time NextDue() const {
    return tally_->start() +
           std::chrono::round<Clock::duration>(
               Seconds(static_cast<double>(started_) / options_.rate));
  }

  void StartDueCalls() {
    while (NextDue() <= now_ && MayStart(NextDue())) {
      Connection& connection = connections_[started_ % connections_.size()];
      Start(connection, NextDue());
      Flush(connection);
    }
  }

  void Refill(Connection& connection) {
    while (!open_loop() && connection.free_slots > 0 && MayStart(now_)) {
      --connection.free_slots;
      Start(connection, now_);
    }
    Flush(connection);
  }

  void Flush(Connection& connection) {
    std::string& unwritten = connection.unwritten;
    connection.protocol->Produce(unwritten);
    std::string_view rest = unwritten;
    while (!rest.empty()) {
      const size_t size = connection.socket.Write(rest);
      if (size == 0) break;
      rest.remove_prefix(size);
    }
    unwritten.erase(0, unwritten.size() - rest.size());
    if (connection.awaits_room == unwritten.empty()) {
      connection.awaits_room = !unwritten.empty();
      Watch(connection, EPOLL_CTL_MOD);
    }
  }

  void Poll() {
    // An open loop spins, since waking from sleep would show in every latency.
    const int open_timeout_ms = options_.naps ? 1 : 0;
    const int timeout_ms = open_loop() ? open_timeout_ms : 100;
    const int ready = epoll_wait(epoll_, events_.data(),
                                 static_cast<int>(events_.size()), timeout_ms);
    for (int i = 0; i < ready; ++i) {
      Connection& connection = *static_cast<Connection*>(events_[i].data.ptr);
      for (size_t size = buffer_.size(); size == buffer_.size();) {
        size = connection.socket.Read(buffer_);
        now_ = Clock::now();
        connection.protocol->Consume({buffer_.data(), size});
      }
      Refill(connection);
    }
    now_ = Clock::now();
    if (answered_ < started_ && now_ - last_heard_ > kLongestSilence) {
      Fail(started_ - answered_, " calls went unanswered");
    }
  }

  const Options& options_;
  const Api& api_;
  Requests requests_;
  const TlsContext tls_;
  const int epoll_ = epoll_create1(0);
  std::deque<Connection> connections_;
  std::optional<Tally> tally_;
  Time now_;
  Time last_heard_;
  int64_t started_ = 0;
  int64_t answered_ = 0;
  std::array<epoll_event, 256> events_{};
  std::array<char, 64 * 1024> buffer_{};
};

}  // namespace
}  // namespace tokenbudget::bench

int main(int argc, char** argv) {
  namespace bench = tokenbudget::bench;
  std::signal(SIGPIPE, SIG_IGN);
  const bench::Options options = bench::ParseWireOptions(argc, argv);
  std::cout << bench::Generator(options).Run() << '\n';
}

#ifndef TESTS_BENCH_SERVICE_LOAD_PROTOCOL_H_
#define TESTS_BENCH_SERVICE_LOAD_PROTOCOL_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tests/bench/service/load/tally.h"

namespace tokenbudget::bench {

// The client's side of one connection, without the socket: it frames requests
// and pairs each reply with its request. It fails the run on anything but a
// successful reply.
class Protocol {
 public:
  struct Setup {
    std::string path;  // The gRPC method.
    bool tls = false;
    // Gets a reply's payload and its request's `due`. It must not call Send.
    std::function<void(std::string_view reply, Time due)> on_reply;
    // If set, a unary call that is UNAVAILABLE goes here and fails no run.
    std::function<void()> on_unavailable;
  };

  virtual ~Protocol() = default;

  // `request` must stay valid until its reply has come.
  virtual void Send(std::string_view request, Time due) = 0;
  // Appends what should now be written to the socket.
  virtual void Produce(std::string& output) = 0;
  // Takes what was read from the socket, cut anywhere.
  virtual void Consume(std::string_view input) = 0;
};

// Puts gRPC's prefix before a message, which makes it a request for these two.
std::string GrpcFrame(std::string_view message);
std::unique_ptr<Protocol> NewGrpcUnary(Protocol::Setup setup);
std::unique_ptr<Protocol> NewGrpcStream(Protocol::Setup setup);

// A request is its whole text. The payloads are a body and a line.
std::unique_ptr<Protocol> NewHttp1(Protocol::Setup setup);
std::unique_ptr<Protocol> NewResp(Protocol::Setup setup);

}  // namespace tokenbudget::bench

#endif  // TESTS_BENCH_SERVICE_LOAD_PROTOCOL_H_

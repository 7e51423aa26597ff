#ifndef SERVER_GATEWAY_HTTP2_H_
#define SERVER_GATEWAY_HTTP2_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/gateway/payload.h"

struct nghttp2_session;

namespace tokenbudget {

inline constexpr uint32_t kMaxGatewayStreams = 1024;

// The server's end of an HTTP/2 connection that carries unary gRPC. The
// protocol is all nghttp2's; this gives it the terms of a call. For one thread.
class Http2 {
 public:
  // A stream's events after its headers go to its Stream, if it has one.
  class Stream {
   public:
    virtual void OnData(std::string_view bytes) = 0;
    virtual void OnRequestEnd() = 0;
    // The last event: the reply is sent, or either side has reset the stream.
    virtual void OnClose() = 0;

   protected:
    ~Stream() = default;
  };

  class Listener {
   public:
    virtual void OnHeadersBegin() = 0;
    virtual void OnHeader(std::string_view name, std::string_view value) = 0;
    // Returns null for a call that it has refused.
    virtual Stream* OnHeadersEnd(int32_t stream_id) = 0;

   protected:
    ~Listener() = default;
  };

  explicit Http2(Listener& listener);

  // These two raise the events.
  void Receive(std::string_view bytes);
  // Appends to `output` until that has `enough` bytes.
  void Send(std::string& output, size_t enough);

  // Each stream gets one of these at most. `payload` must last until OnClose.
  void Respond(int32_t stream_id, Payload& payload);
  void Fail(int32_t stream_id, const absl::Status& error,
            std::string_view http_status = "200");

  // The stream raises no more events.
  void Detach(int32_t stream_id);
  void Reset(int32_t stream_id);
  // Asks the client to start no more calls, and refuses them once it has heard,
  // so that none is lost on its way. A second call refuses them at once.
  void GoAway();
  // Ends the connection whatever streams are open.
  void Terminate();

  bool leaving() const { return leave_ != Leave::kNo; }
  bool finished() const;

 private:
  struct Callbacks;
  // The notice has been submitted; the last GOAWAY is to be; it has been.
  enum class Leave : uint8_t { kNo, kNoticed, kDue, kSaid };

  Listener& listener_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  Leave leave_ = Leave::kNo;
  bool broken_ = false;
};

}  // namespace tokenbudget

#endif  // SERVER_GATEWAY_HTTP2_H_

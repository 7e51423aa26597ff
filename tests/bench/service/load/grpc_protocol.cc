#include <arpa/inet.h>
#include <nghttp2/nghttp2.h>

#include <array>
#include <cstring>
#include <deque>
#include <utility>
#include <vector>

#include "tests/bench/service/load/fail.h"
#include "tests/bench/service/load/protocol.h"

namespace tokenbudget::bench {
namespace {

constexpr size_t kPrefixBytes = 5;  // A compression flag and a length.
constexpr int32_t kWindowBytes = 1 << 30;
constexpr std::string_view kUnavailable = "14";

std::string_view View(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

nghttp2_nv Header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(),
          NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

template <typename Result>
Result Check(Result result) {
  if (result < 0) Fail("HTTP/2: ", nghttp2_strerror(static_cast<int>(result)));
  return result;
}

// Takes the first message off `frames`, if it is all there.
std::optional<std::string_view> TakeMessage(std::string_view& frames) {
  if (frames.size() < kPrefixBytes) return std::nullopt;
  if (frames[0] != 0) Fail("a reply is compressed");
  uint32_t length = 0;
  std::memcpy(&length, frames.data() + 1, sizeof length);
  length = ntohl(length);
  if (frames.size() - kPrefixBytes < length) return std::nullopt;
  const std::string_view message = frames.substr(kPrefixBytes, length);
  frames.remove_prefix(kPrefixBytes + length);
  return message;
}

// One HTTP/2 stream.
struct Call {
  std::string_view unsent;
  std::string received;
  std::string status;
  std::string status_message;
  Time due;
};

void RequireOk(const Call& call) {
  if (call.status == "0") return;
  Fail("a call failed with gRPC status '", call.status,
       "': ", call.status_message);
}

// What unary calls and a stream share.
class Grpc : public Protocol {
 public:
  explicit Grpc(Setup setup)
      : setup_(std::move(setup)),
        headers_{Header(":method", "POST"),
                 Header(":scheme", setup_.tls ? "https" : "http"),
                 Header(":path", setup_.path),
                 Header(":authority", "localhost"),
                 Header("content-type", "application/grpc"),
                 Header("te", "trailers")} {
    nghttp2_session_callbacks* callbacks = nullptr;
    Check(nghttp2_session_callbacks_new(&callbacks));
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks,
                                                              OnData);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);
    // What counts here is a call's status and message, which are checked below.
    nghttp2_option* option = nullptr;
    Check(nghttp2_option_new(&option));
    nghttp2_option_set_no_http_messaging(option, 1);
    nghttp2_session* session = nullptr;
    Check(nghttp2_session_client_new2(&session, callbacks, this, option));
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    session_.reset(session);
    // The generator's flow control must never hold a server back.
    const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE,
                                        kWindowBytes};
    Check(nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &window, 1));
    Check(nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0,
                                                kWindowBytes));
  }

  void Produce(std::string& output) final {
    const uint8_t* data = nullptr;
    while (const ssize_t size =
               Check(nghttp2_session_mem_send(session(), &data))) {
      output += View(data, size);
    }
  }

  void Consume(std::string_view input) final {
    Check(nghttp2_session_mem_recv(
        session(), reinterpret_cast<const uint8_t*>(input.data()),
        input.size()));
  }

 protected:
  int32_t Open(Call& call) {
    const nghttp2_data_provider body{{.ptr = &call}, OnRead};
    return Check(nghttp2_submit_request(session(), nullptr, headers_.data(),
                                        headers_.size(), &body, &call));
  }

  nghttp2_session* session() const { return session_.get(); }

  const Setup setup_;

 private:
  // All of `call.unsent` is on its way. Returns whether the request ends.
  virtual bool Sent(Call& call) = 0;
  virtual void Received(Call&) {}
  // The call ended with a status.
  virtual void Closed(Call& call) = 0;

  static Call& CallOf(nghttp2_session* session, int32_t stream) {
    return *static_cast<Call*>(
        nghttp2_session_get_stream_user_data(session, stream));
  }

  static ssize_t OnRead(nghttp2_session*, int32_t, uint8_t* buffer, size_t room,
                        uint32_t* flags, nghttp2_data_source* source,
                        void* self) {
    Call& call = *static_cast<Call*>(source->ptr);
    if (call.unsent.empty()) return NGHTTP2_ERR_DEFERRED;
    const size_t size = call.unsent.copy(reinterpret_cast<char*>(buffer), room);
    call.unsent.remove_prefix(size);
    if (call.unsent.empty() && static_cast<Grpc*>(self)->Sent(call)) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
    }
    return static_cast<ssize_t>(size);
  }

  static int OnHeader(nghttp2_session* session, const nghttp2_frame* frame,
                      const uint8_t* name, size_t name_size,
                      const uint8_t* value, size_t size, uint8_t, void*) {
    if (View(name, name_size) == "grpc-status") {
      CallOf(session, frame->hd.stream_id).status = View(value, size);
    } else if (View(name, name_size) == "grpc-message") {
      CallOf(session, frame->hd.stream_id).status_message = View(value, size);
    }
    return 0;
  }

  static int OnData(nghttp2_session* session, uint8_t, int32_t stream,
                    const uint8_t* data, size_t size, void* self) {
    Call& call = CallOf(session, stream);
    call.received += View(data, size);
    static_cast<Grpc*>(self)->Received(call);
    return 0;
  }

  static int OnClose(nghttp2_session* session, int32_t stream, uint32_t error,
                     void* self) {
    Call& call = CallOf(session, stream);
    if (error != NGHTTP2_NO_ERROR) {
      Fail("a call was reset: ", nghttp2_http2_strerror(error));
    }
    static_cast<Grpc*>(self)->Closed(call);
    return 0;
  }

  const std::array<nghttp2_nv, 6> headers_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{
      nullptr, nghttp2_session_del};
};

class Unary final : public Grpc {
 public:
  using Grpc::Grpc;

  void Send(std::string_view request, Time due) override {
    if (idle_.empty()) idle_.push_back(&calls_.emplace_back());
    Call& call = *idle_.back();
    idle_.pop_back();
    call.unsent = request;
    call.received.clear();
    call.status.clear();
    call.due = due;
    Open(call);
  }

 private:
  bool Sent(Call&) override { return true; }

  void Closed(Call& call) override {
    idle_.push_back(&call);
    if (setup_.on_unavailable && call.status == kUnavailable) {
      return setup_.on_unavailable();
    }
    RequireOk(call);
    std::string_view frames = call.received;
    const std::optional<std::string_view> reply = TakeMessage(frames);
    if (!reply || !frames.empty()) Fail("a reply is not exactly one message");
    setup_.on_reply(*reply, call.due);
  }

  std::deque<Call> calls_;
  std::vector<Call*> idle_;
};

class Stream final : public Grpc {
 public:
  explicit Stream(Setup setup) : Grpc(std::move(setup)), id_(Open(call_)) {}

  void Send(std::string_view request, Time due) override {
    due_.push_back(due);
    waiting_.push_back(request);
    if (!call_.unsent.empty()) return;
    Sent(call_);
    // This refuses, harmlessly, if nghttp2 has not yet found the body empty.
    nghttp2_session_resume_data(session(), id_);
  }

 private:
  bool Sent(Call& call) override {
    if (!waiting_.empty()) {
      call.unsent = waiting_.front();
      waiting_.pop_front();
    }
    return false;
  }

  void Received(Call& call) override {
    std::string_view frames = call.received;
    while (const std::optional<std::string_view> reply = TakeMessage(frames)) {
      if (due_.empty()) Fail("the stream gave a reply to no request");
      setup_.on_reply(*reply, due_.front());
      due_.pop_front();
    }
    call.received.erase(0, call.received.size() - frames.size());
  }

  void Closed(Call& call) override {
    RequireOk(call);
    Fail("the server ended the stream");
  }

  Call call_;
  const int32_t id_;
  std::deque<std::string_view> waiting_;
  std::deque<Time> due_;
};

}  // namespace

std::string GrpcFrame(std::string_view message) {
  std::string frame(kPrefixBytes, '\0');
  const uint32_t length = htonl(message.size());
  std::memcpy(frame.data() + 1, &length, sizeof length);
  frame += message;
  return frame;
}

std::unique_ptr<Protocol> NewGrpcUnary(Protocol::Setup setup) {
  return std::make_unique<Unary>(std::move(setup));
}

std::unique_ptr<Protocol> NewGrpcStream(Protocol::Setup setup) {
  return std::make_unique<Stream>(std::move(setup));
}

}  // namespace tokenbudget::bench

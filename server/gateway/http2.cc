#include "server/gateway/http2.h"

#include <nghttp2/nghttp2.h>

#include <array>
#include <new>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/gateway/request_head.h"

namespace tokenbudget {
namespace {

// Input is consumed as it comes and bounded by the port's buffer space, so the
// windows need only keep a large batch from waiting on round trips.
constexpr int32_t kWindowBytes = 1 << 20;
// Clients limit the size of metadata.
constexpr size_t kMaxErrorBytes = 1024;

constexpr uint8_t kLiteral =
    NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE;

nghttp2_nv Field(std::string_view name, std::string_view value,
                 uint8_t flags = kLiteral) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), flags};
}

std::string_view Text(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// As grpc-message requires. A space is escaped last in the text, where HTTP/2
// forbids one.
std::string PercentEncode(absl::string_view text) {
  std::string encoded;
  for (const char& c : text) {
    if ((c > ' ' && c <= '~' && c != '%') || (c == ' ' && &c != &text.back())) {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<uint8_t>(c));
    }
  }
  return encoded;
}

bool IsRequest(const nghttp2_frame* frame) {
  return frame->hd.type == NGHTTP2_HEADERS &&
         frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

bool EndsStream(const nghttp2_frame* frame) {
  return (frame->hd.type == NGHTTP2_HEADERS ||
          frame->hd.type == NGHTTP2_DATA) &&
         (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

Http2::Stream* StreamOf(nghttp2_session* session, int32_t id) {
  return static_cast<Http2::Stream*>(
      nghttp2_session_get_stream_user_data(session, id));
}

template <typename T>
std::unique_ptr<T, void (*)(T*)> Make(int (*create)(T**), void (*destroy)(T*)) {
  T* object = nullptr;
  if (create(&object) != 0) throw std::bad_alloc();
  return {object, destroy};
}

}  // namespace

struct Http2::Callbacks {
  static Http2& Self(void* self) { return *static_cast<Http2*>(self); }

  static int OnBeginHeaders(nghttp2_session* /*session*/,
                            const nghttp2_frame* frame, void* self) {
    if (IsRequest(frame)) Self(self).listener_.OnHeadersBegin();
    return 0;
  }

  static int OnHeader(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                      const uint8_t* name, size_t name_size,
                      const uint8_t* value, size_t value_size,
                      uint8_t /*flags*/, void* self) {
    if (IsRequest(frame)) {
      Self(self).listener_.OnHeader(Text(name, name_size),
                                    Text(value, value_size));
    }
    return 0;
  }

  static int OnData(nghttp2_session* session, uint8_t /*flags*/, int32_t id,
                    const uint8_t* bytes, size_t size, void* /*self*/) {
    if (Stream* stream = StreamOf(session, id))
      stream->OnData(Text(bytes, size));
    return 0;
  }

  static int OnFrame(nghttp2_session* session, const nghttp2_frame* frame,
                     void* self) {
    const int32_t id = frame->hd.stream_id;
    if (IsRequest(frame)) {
      nghttp2_session_set_stream_user_data(
          session, id, Self(self).listener_.OnHeadersEnd(id));
    }
    if (EndsStream(frame)) {
      if (Stream* stream = StreamOf(session, id)) stream->OnRequestEnd();
    } else if (frame->hd.type == NGHTTP2_PING &&
               (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0 &&
               Self(self).leaving()) {
      Self(self).GoAway();
    }
    return 0;
  }

  static int OnFrameSent(nghttp2_session* session, const nghttp2_frame* frame,
                         void* self) {
    const int32_t id = frame->hd.stream_id;
    if (EndsStream(frame) &&
        nghttp2_session_get_stream_remote_close(session, id) == 0) {
      // After an early refusal, this tells the client to stop sending.
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id,
                                NGHTTP2_NO_ERROR);
    } else if (frame->hd.type == NGHTTP2_GOAWAY &&
               Self(self).leave_ == Leave::kNoticed) {
      // Submitted any sooner, the ping would overtake the notice.
      nghttp2_submit_ping(session, NGHTTP2_FLAG_NONE, nullptr);
    }
    return 0;
  }

  static int OnClose(nghttp2_session* session, int32_t id, uint32_t /*error*/,
                     void* /*self*/) {
    if (Stream* stream = StreamOf(session, id)) stream->OnClose();
    return 0;
  }

  static ssize_t ReadResponse(nghttp2_session* session, int32_t id,
                              uint8_t* out, size_t room, uint32_t* flags,
                              nghttp2_data_source* source, void* /*self*/) {
    Payload& payload = *static_cast<Payload*>(source->ptr);
    const size_t size = payload.Take({out, room});
    if (payload.taken()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const nghttp2_nv ok = Field("grpc-status", "0");
      nghttp2_submit_trailer(session, id, &ok, 1);
    }
    return static_cast<ssize_t>(size);
  }
};

Http2::Http2(Listener& listener)
    : listener_(listener), session_(nullptr, nghttp2_session_del) {
  const auto callbacks =
      Make(nghttp2_session_callbacks_new, nghttp2_session_callbacks_del);
  auto* on = callbacks.get();
  nghttp2_session_callbacks_set_on_begin_headers_callback(
      on, Callbacks::OnBeginHeaders);
  nghttp2_session_callbacks_set_on_header_callback(on, Callbacks::OnHeader);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(on,
                                                            Callbacks::OnData);
  nghttp2_session_callbacks_set_on_frame_recv_callback(on, Callbacks::OnFrame);
  nghttp2_session_callbacks_set_on_frame_send_callback(on,
                                                       Callbacks::OnFrameSent);
  nghttp2_session_callbacks_set_on_stream_close_callback(on,
                                                         Callbacks::OnClose);
  // Closed streams are kept only for priorities, which gRPC does not use.
  const auto options = Make(nghttp2_option_new, nghttp2_option_del);
  nghttp2_option_set_no_closed_streams(options.get(), 1);
  // Envoy resets every call that times out, so nghttp2's default of 33 resets a
  // second would let one slow sync end the connection. What cancelled calls
  // hold is bounded by the buffer space.
  constexpr uint64_t kResetsPerSecond = 1'000'000;
  nghttp2_option_set_stream_reset_rate_limit(options.get(), kResetsPerSecond,
                                             kResetsPerSecond);
  nghttp2_session* session = nullptr;
  if (nghttp2_session_server_new2(&session, on, this, options.get()) != 0) {
    throw std::bad_alloc();
  }
  session_.reset(session);
  constexpr auto kSettings = std::to_array<nghttp2_settings_entry>({
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxGatewayStreams},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowBytes},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kMaxMetadataBytes},
      {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1},
  });
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, kSettings.data(),
                          kSettings.size());
  nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0,
                                        kWindowBytes);
}

void Http2::Receive(std::string_view bytes) {
  if (broken_) return;
  broken_ = nghttp2_session_mem_recv(
                session_.get(), reinterpret_cast<const uint8_t*>(bytes.data()),
                bytes.size()) < 0;
}

void Http2::Send(std::string& output, size_t enough) {
  // nghttp2 opens streams until this is sent, so it cannot be submitted sooner:
  // it would disown calls that were decided, and the client would repeat them.
  if (leave_ == Leave::kDue) {
    leave_ = Leave::kSaid;
    nghttp2_submit_goaway(
        session_.get(), NGHTTP2_FLAG_NONE,
        nghttp2_session_get_last_proc_stream_id(session_.get()),
        NGHTTP2_NO_ERROR, nullptr, 0);
  }
  while (!broken_ && output.size() < enough) {
    const uint8_t* bytes = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session_.get(), &bytes);
    broken_ = size < 0;
    if (size <= 0) return;
    output += Text(bytes, static_cast<size_t>(size));
  }
}

void Http2::Respond(int32_t stream_id, Payload& payload) {
  const std::array fields = {Field(":status", "200"),
                             Field("content-type", "application/grpc")};
  const nghttp2_data_provider body = {{.ptr = &payload},
                                      Callbacks::ReadResponse};
  nghttp2_submit_response(session_.get(), stream_id, fields.data(),
                          fields.size(), &body);
}

void Http2::Fail(int32_t stream_id, const absl::Status& error,
                 std::string_view http_status) {
  const std::string code = absl::StrCat(error.raw_code());
  const std::string message =
      PercentEncode(error.message().substr(0, kMaxErrorBytes));
  const std::array fields = {
      Field(":status", http_status, NGHTTP2_NV_FLAG_NONE),
      Field("content-type", "application/grpc"),
      Field("grpc-accept-encoding", "identity"),
      Field("grpc-status", code, NGHTTP2_NV_FLAG_NONE),
      Field("grpc-message", message, NGHTTP2_NV_FLAG_NONE)};
  nghttp2_submit_response(session_.get(), stream_id, fields.data(),
                          fields.size(), nullptr);
}

void Http2::Detach(int32_t stream_id) {
  nghttp2_session_set_stream_user_data(session_.get(), stream_id, nullptr);
}

void Http2::Reset(int32_t stream_id) {
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream_id,
                            NGHTTP2_CANCEL);
}

// The two steps of RFC 9113, section 6.8. A ping follows the first, and its
// answer comes after every call that the client had sent by then.
void Http2::GoAway() {
  if (leave_ == Leave::kNo) {
    leave_ = Leave::kNoticed;
    nghttp2_submit_shutdown_notice(session_.get());
  } else if (leave_ == Leave::kNoticed) {
    leave_ = Leave::kDue;
  }
}

void Http2::Terminate() {
  nghttp2_session_terminate_session(session_.get(), NGHTTP2_NO_ERROR);
}

bool Http2::finished() const {
  return broken_ || (leave_ != Leave::kDue &&
                     nghttp2_session_want_read(session_.get()) == 0 &&
                     nghttp2_session_want_write(session_.get()) == 0);
}

}  // namespace tokenbudget

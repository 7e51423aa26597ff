// One connection's protocol, with no socket and a stepped clock.

#include <gmock/gmock.h>

#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <tuple>

#include "server/gateway/gateway_session.h"
#include "server/gateway/http2.h"
#include "server/gateway/methods.h"
#include "tests/gateway/frames.h"
#include "tests/io/service_stack.h"

namespace tokenbudget {
namespace {

using absl::StatusCode;
using std::chrono::seconds;
using testing::HasSubstr;

const Fields kRecord = {{":path", "/tokenbudget.v1.BudgetService/Record"}};
const std::string kNoWindow = std::string("\0\4", 2) + BigEndian(0);

class GatewaySession : public testing::Test {
 protected:
  void TearDown() override { stack_.Stop(); }

  // Gives the session input, and logs what it sends without waiting for the
  // ledger.
  void Feed(std::string_view bytes) {
    session_->Receive(bytes);
    for (std::string output; session_->Send(output), !output.empty();
         output.clear()) {
      log_.Add(output);
    }
  }
  // The same, but every call is answered.
  void Exchange(std::string_view bytes = "") {
    Feed(bytes);
    stack_.Resume();
    while (session_->has_pending_calls()) {
      if (context_.mailbox.Deliver().empty()) std::this_thread::yield();
    }
    Feed("");
  }
  void Wait(Duration time) {
    context_.now += time;
    session_->Tick();
    Feed("");
  }
  StatusCode CodeOf(uint32_t stream) {
    EXPECT_TRUE(log_.streams[stream].ended);
    return static_cast<StatusCode>(
        std::stoi(log_.streams[stream].fields.at("grpc-status")));
  }
  int64_t RemainingOf(uint32_t stream) {
    EXPECT_EQ(CodeOf(stream), StatusCode::kOk);
    const std::string& data = log_.streams[stream].data;
    v1::SpendResponse response;
    EXPECT_TRUE(response.ParseFromString(data.substr(5)));
    EXPECT_EQ(data, Message(response.SerializeAsString()));
    return response.remaining();
  }

  ServiceStack stack_;
  const SessionFactory factory_ = GatewaySessions(stack_.services());
  SessionContext context_ = {.limits = {}, .mailbox = Mailbox([] {})};
  std::unique_ptr<Session> session_ = factory_(context_, false);
  FrameLog log_;
};

TEST_F(GatewaySession, JoinsInterleavedCallsThatComeAByteAtATime) {
  std::string input = Preface() + Headers(1) + Headers(3);
  const std::string four = Charging(4);
  const std::string three = Charging(3);
  for (size_t i = 0; i < four.size(); ++i) {
    input +=
        Data(3, three.substr(i, 1), false) + Data(1, four.substr(i, 1), false);
  }
  for (const char byte : input + Data(3, "") + Data(1, ""))
    Exchange({&byte, 1});
  EXPECT_EQ(RemainingOf(3), 7);
  EXPECT_EQ(RemainingOf(1), 3);
  EXPECT_EQ(context_.held_bytes, 0);
}

TEST_F(GatewaySession, AReusedCallShowsNothingOfTheOneBefore) {
  Exchange(Preface() + SpendCall(1, 11) + SpendCall(3, 1, kRecord));
  for (uint32_t stream = 5; stream < 500; stream += 2) {
    Exchange(SpendCall(stream, 0));
    v1::SpendResponse response;
    ASSERT_TRUE(response.ParseFromString(log_.streams[stream].data.substr(5)));
    ASSERT_EQ(response.reason(), v1::REASON_UNSPECIFIED);
    ASSERT_EQ(response.limits_size(), 1);
  }
  Exchange(Headers(501) + Data(501, Message("\x0a\x01k")));
  EXPECT_EQ(CodeOf(501), StatusCode::kInvalidArgument);
}

TEST_F(GatewaySession, AnswersEachBadCallWithItsStatusAndGoesOn) {
  Exchange(Preface());
  const std::string one = Charging(1);
  const std::string compressed = Message("x", 1);
  uint32_t stream = 1;
  for (const auto& [fields, data, http_status, code] : std::initializer_list<
           std::tuple<Fields, std::string, const char*, StatusCode>>{
           {{{":path", "/no.Such/Method"}},
            one,
            "200",
            StatusCode::kUnimplemented},
           {{{":method", "GET"}}, one, "405", StatusCode::kInternal},
           {{{"content-type", "application/json"}},
            one,
            "415",
            StatusCode::kInternal},
           {{{"content-type", "application/grpc-web"}},
            one,
            "415",
            StatusCode::kInternal},
           {{{"grpc-timeout", "1s"}}, one, "200", StatusCode::kInternal},
           {{{"grpc-timeout", "-1S"}}, one, "200", StatusCode::kInternal},
           {{{"grpc-timeout", "S"}}, one, "200", StatusCode::kInternal},
           {{{"x", std::string(17'000, '~')}},
            one,
            "200",
            StatusCode::kResourceExhausted},
           {{{"grpc-encoding", "gzip"}},
            compressed,
            "200",
            StatusCode::kUnimplemented},
           {{}, compressed, "200", StatusCode::kInternal},
           {{}, "", "200", StatusCode::kUnimplemented},
           {{}, one + one, "200", StatusCode::kUnimplemented},
           {{}, one.substr(0, 3), "200", StatusCode::kInternal},
           {{}, one.substr(0, 7), "200", StatusCode::kInternal},
           {{}, Message("\xff"), "200", StatusCode::kInternal},
       }) {
    SCOPED_TRACE(stream / 2);
    Exchange(Headers(stream, fields) + Data(stream, data));
    EXPECT_EQ(CodeOf(stream), code);
    EXPECT_EQ(log_.streams[stream].fields[":status"], http_status);
    EXPECT_EQ(log_.streams[stream].fields["grpc-accept-encoding"], "identity");
    stream += 2;
  }
  Exchange(SpendCall(stream, 1,
                     {{"content-type", "application/grpc+proto"},
                      {"grpc-encoding", "gzip"},
                      {"grpc-timeout", "99999999H"}}));
  EXPECT_EQ(RemainingOf(stream), 9);
  EXPECT_EQ(context_.held_bytes, 0);
}

TEST_F(GatewaySession, RefusesAnOversizedMessageAtItsPrefixAndStopsTheSender) {
  Exchange(Preface() + Headers(1) +
           Data(1, '\0' + BigEndian(kMaxGatewayMessageBytes + 1), false));
  EXPECT_EQ(CodeOf(1), StatusCode::kResourceExhausted);
  EXPECT_THAT(log_.streams[1].fields["grpc-message"],
              HasSubstr("the most is 524288"));
  EXPECT_EQ(log_.streams[1].reset, NGHTTP2_NO_ERROR);
}

TEST_F(GatewaySession, SendsNoMoreThanTheClientsWindow) {
  Exchange(Preface(kNoWindow) + SpendCall(1, 4));
  EXPECT_EQ(log_.streams[1].data, "");
  Exchange(Frame(NGHTTP2_WINDOW_UPDATE, 0, 1, BigEndian(7)));
  EXPECT_EQ(log_.streams[1].data.size(), 7);
  EXPECT_FALSE(log_.streams[1].ended);
  Exchange(Frame(NGHTTP2_WINDOW_UPDATE, 0, 1, BigEndian(1000)));
  EXPECT_EQ(RemainingOf(1), 6);
}

TEST_F(GatewaySession, ACancelledSpendIsNotChargedButACancelledRecordIs) {
  stack_.Pause();
  Exchange(Preface() + SpendCall(1, 4) + SpendCall(3, 1, kRecord) + Cancel(1) +
           Cancel(3) + SpendCall(5, 2));
  EXPECT_EQ(RemainingOf(5), 7);
  EXPECT_TRUE(log_.streams[1].fields.empty());
  EXPECT_EQ(context_.held_bytes, 0);
}

TEST_F(GatewaySession, ASpendPastItsDeadlineIsNotChargedButARecordIs) {
  Fields late_record = kRecord;
  late_record["grpc-timeout"] = "0n";
  Exchange(Preface() + SpendCall(1, 4, {{"grpc-timeout", "0n"}}) +
           SpendCall(3, 1, late_record));
  EXPECT_EQ(CodeOf(1), StatusCode::kDeadlineExceeded);
  EXPECT_EQ(stack_.Remaining("k"), 9);
}

TEST_F(GatewaySession, ADeadlinePassesWhileTheLedgerIsStuck) {
  stack_.Pause();
  Feed(Preface() + SpendCall(1, 4, {{"grpc-timeout", "60M"}}) +
       SpendCall(3, 1));
  Wait(seconds(3599));
  EXPECT_FALSE(log_.streams[1].ended);
  Wait(seconds(1));
  EXPECT_EQ(CodeOf(1), StatusCode::kDeadlineExceeded);
  Exchange();
  EXPECT_EQ(RemainingOf(3), 9);
}

TEST_F(GatewaySession, FreesARequestThatNeverEndsAndAReplyThatIsNeverRead) {
  Exchange(Preface(kNoWindow) + SpendCall(1, 4) + Headers(3) +
           Data(3, Charging(1), false));
  Wait(seconds(9));
  EXPECT_FALSE(log_.streams[1].reset || log_.streams[3].reset);
  Wait(seconds(1));
  EXPECT_EQ(log_.streams[1].reset, NGHTTP2_CANCEL);
  EXPECT_EQ(CodeOf(3), StatusCode::kDeadlineExceeded);
  EXPECT_EQ(context_.held_bytes, 0);
}

TEST_F(GatewaySession, RefusesStreamsOverTheLimit) {
  // This client has not yet acknowledged the limit, so it has broken no rule.
  std::string input = NGHTTP2_CLIENT_MAGIC + Frame(NGHTTP2_SETTINGS, 0, 0, "");
  for (uint32_t i = 0; i <= kMaxGatewayStreams; ++i)
    input += SpendCall(2 * i + 1, 0);
  Exchange(input);
  EXPECT_EQ(log_.streams[2 * kMaxGatewayStreams - 1].fields[":status"], "200");
  EXPECT_EQ(log_.streams[2 * kMaxGatewayStreams + 1].reset,
            NGHTTP2_REFUSED_STREAM);
}

TEST_F(GatewaySession, UnfinishedRequestsLeaveBufferSpaceForOtherConnections) {
  Feed(Preface());
  const std::string most =
      Message(std::string(510'000, 'x')).substr(0, 500'000);
  for (uint32_t stream = 1; stream < 300; stream += 2) {
    Feed(Headers(stream) + Data(stream, most, false));
    ASSERT_LE(context_.held_bytes, context_.limits.max_buffer_bytes / 2);
  }
  EXPECT_EQ(CodeOf(299), StatusCode::kUnavailable);
  const auto hog = std::exchange(session_, factory_(context_, false));
  log_ = {};
  Exchange(Preface() + Headers(1) +
           Data(1, Message(Charging(1).substr(5) + "\x7a\x01x")));
  EXPECT_EQ(RemainingOf(1), 9);
}

TEST_F(GatewaySession, RapidResetsHoldNoMoreThanTheQueueDoes) {
  stack_.Pause();
  Feed(Preface());
  for (uint32_t stream = 1; stream < 100'000; stream += 2) {
    Feed(SpendCall(stream, 1) + Cancel(stream));
    context_.mailbox.Deliver();
    ASSERT_LE(context_.held_bytes, context_.limits.max_buffer_bytes / 2);
  }
  Exchange();
  EXPECT_EQ(context_.held_bytes, 0);
  Exchange(SpendCall(100'001, 4));
  EXPECT_EQ(RemainingOf(100'001), 6) << "the connection goes on";
}

TEST_F(GatewaySession, DrainingLosesNoCallThatWasOnItsWay) {
  Exchange(Preface());
  session_->Drain();
  Feed("");
  EXPECT_EQ(log_.last_stream, 0x7fffffff);
  ASSERT_EQ(log_.pings, 1);
  stack_.Pause();
  Feed(SpendCall(1, 4) +
       Frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, std::string(8, '\0')));
  EXPECT_EQ(log_.last_stream, 1);
  EXPECT_FALSE(session_->Finished());
  Exchange(SpendCall(3, 1));
  EXPECT_EQ(RemainingOf(1), 6);
  EXPECT_EQ(stack_.Remaining("k"), 6);
  EXPECT_TRUE(session_->Finished());
}

// A client takes a call past the last GOAWAY's stream for one that the server
// never saw, and sends it again.
TEST_F(GatewaySession, DrainingDisownsNoCallThatItCharged) {
  Exchange(Preface());
  session_->Drain();
  Feed("");
  session_->Receive(
      Frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, std::string(8, '\0')) +
      SpendCall(1, 4));
  const bool charged = stack_.Remaining("k") < 10;
  Exchange();
  EXPECT_EQ(log_.last_stream, charged ? 1 : 0);
  EXPECT_EQ(log_.streams[1].ended, charged);
  EXPECT_TRUE(session_->Finished());
}

TEST_F(GatewaySession, PingsAreAnsweredButOnlyCallsKeepAConnection) {
  Exchange(Preface());
  Wait(seconds(299));
  Exchange(SpendCall(1, 1));
  for (int i = 1; i < 300; ++i) {
    Wait(seconds(1));
    Feed(Frame(NGHTTP2_PING, 0, 0, "12345678"));
    ASSERT_EQ(log_.ping_answers, i);
  }
  EXPECT_FALSE(log_.last_stream);
  Wait(seconds(1));
  EXPECT_TRUE(log_.last_stream);
  EXPECT_FALSE(session_->Finished());
  Wait(seconds(10));
  EXPECT_TRUE(session_->Finished());
}

TEST_F(GatewaySession, EndsAConnectionThatIsNotHttp2) {
  Feed("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_TRUE(session_->Finished());
}

}  // namespace
}  // namespace tokenbudget

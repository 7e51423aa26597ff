#ifndef SERVER_GRPC_GRPC_PORT_H_
#define SERVER_GRPC_GRPC_PORT_H_

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "server/access/tls_context.h"
#include "server/service/services.h"

namespace tokenbudget {

// The main port: the whole API on the gRPC library, with health and reflection.
class GrpcPort {
 public:
  // It sheds calls and connections once they hold `max_buffer_bytes`. `tls` is
  // used if the access options have a certificate.
  static absl::StatusOr<std::unique_ptr<GrpcPort>> Start(
      const Services& services, size_t max_buffer_bytes, const TlsPem& tls);
  // Gives calls a moment to finish and cancels the rest. Every job that it
  // submitted must have been answered.
  virtual ~GrpcPort() = default;

  // Takes a connected socket. Thread-safe.
  virtual void Serve(int listener_fd, int fd) = 0;
  // Takes effect within a second. `tls` must have been checked.
  virtual absl::Status SetTls(const TlsPem& tls) = 0;
  virtual void ReportServing(bool serving) = 0;
};

}  // namespace tokenbudget

#endif  // SERVER_GRPC_GRPC_PORT_H_

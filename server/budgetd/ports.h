#ifndef SERVER_BUDGETD_PORTS_H_
#define SERVER_BUDGETD_PORTS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/access/tls_context.h"
#include "server/budgetd/options.h"
#include "server/grpc/grpc_port.h"
#include "server/io/port.h"
#include "server/net/listener.h"
#include "server/service/services.h"

namespace tokenbudget {

// The server's listeners and the transports behind them. One thread calls the
// methods that change it, in the order in which they are declared.
class Ports {
 public:
  // `options` must outlive it.
  explicit Ports(const ServerOptions& options) : options_(options) {}

  // Takes the addresses, and checks the TLS files.
  absl::Status Bind();
  absl::Status Serve(const Services& services);
  void LogAddresses() const;
  // Puts changed TLS files in force. After an error the old ones stay.
  absl::Status RefreshTls();
  void ReportServing(bool serving) { grpc_->ReportServing(serving); }
  // Refuses new connections and asks clients to leave.
  void Drain();
  // Every job must have been answered.
  void Close();

  // Whether any of them listens beyond loopback.
  bool exposed() const;
  uint64_t connection_refusals() const;
  // Each must be listening.
  const std::string& address() const { return main_->address(); }
  const std::string& gateway_address() const { return gateway_->address(); }
  const std::string& http_address() const { return http_->address(); }

 private:
  std::vector<Listener*> listeners() const;
  absl::Status SetAsioTls();

  const ServerOptions& options_;
  std::optional<Services> services_;
  TlsPem tls_;  // In force.
  std::unique_ptr<GrpcPort> grpc_;
  std::vector<std::unique_ptr<Port>> asio_ports_;
  std::unique_ptr<Listener> main_;
  std::unique_ptr<Listener> gateway_;
  std::unique_ptr<Listener> http_;
};

}  // namespace tokenbudget

#endif  // SERVER_BUDGETD_PORTS_H_

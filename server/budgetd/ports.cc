#include "server/budgetd/ports.h"

#include <algorithm>
#include <utility>

#include "server/budgetd/memory.h"
#include "server/gateway/gateway_port.h"
#include "server/http/http_port.h"
#include "server/log/log.h"

namespace tokenbudget {

std::vector<Listener*> Ports::listeners() const {
  std::vector<Listener*> all = {main_.get(), gateway_.get(), http_.get()};
  std::erase(all, nullptr);
  return all;
}

absl::Status Ports::Bind() {
  for (const auto& [address, listener] :
       {std::pair(&options_.listen, &main_),
        std::pair(&options_.gateway_listen, &gateway_),
        std::pair(&options_.http_listen, &http_)}) {
    if (address->empty() && listener != &main_) continue;
    auto bound = Listener::Bind(*address, options_.max_connections);
    if (!bound.ok()) return bound.status();
    *listener = *std::move(bound);
  }
  if (options_.access.tls_cert.empty()) return absl::OkStatus();
  tls_ = ReadTlsPem(options_.access);
  return LoadTlsContext(options_.access).status();
}

absl::Status Ports::Serve(const Services& services) {
  services_.emplace(services);
  PortLimits limits = options_.port_limits;
  limits.max_buffer_bytes =
      BufferShare(options_.max_memory, listeners().size());
  auto grpc = GrpcPort::Start(*services_, limits.max_buffer_bytes, tls_);
  if (!grpc.ok()) return grpc.status();
  grpc_ = *std::move(grpc);
  if (gateway_ != nullptr) {
    asio_ports_.push_back(
        StartGatewayPort(*services_, options_.gateway_threads, limits));
  }
  if (http_ != nullptr) {
    HttpOptions http = options_.http;
    http.limits = limits;
    asio_ports_.push_back(StartHttpPort(*services_, std::move(http)));
  }
  if (auto status = SetAsioTls(); !status.ok()) return status;

  main_->Start([this](int fd) { grpc_->Serve(main_->fd(), fd); });
  if (gateway_ != nullptr) {
    gateway_->Start([this](int fd) { asio_ports_.front()->Serve(fd); });
  }
  if (http_ != nullptr) {
    http_->Start([this](int fd) { asio_ports_.back()->Serve(fd); });
  }
  return absl::OkStatus();
}

void Ports::LogAddresses() const {
  std::string text = "listening on " + address();
  if (gateway_ != nullptr) text += " and for gateways on " + gateway_address();
  if (http_ != nullptr) text += " and for HTTP on " + http_address();
  LogInfo(text);
}

absl::Status Ports::RefreshTls() {
  if (options_.access.tls_cert.empty()) return absl::OkStatus();
  TlsPem files = ReadTlsPem(options_.access);
  if (files == tls_) return absl::OkStatus();
  if (auto status = LoadTlsContext(options_.access).status(); !status.ok())
    return status;
  // What was checked may not be what was read. The next call tries again.
  if (files != ReadTlsPem(options_.access)) return absl::OkStatus();
  if (auto status = grpc_->SetTls(files); !status.ok()) return status;
  if (auto status = SetAsioTls(); !status.ok()) return status;
  tls_ = std::move(files);
  LogInfo("reloaded the TLS files");
  return absl::OkStatus();
}

absl::Status Ports::SetAsioTls() {
  if (options_.access.tls_cert.empty()) return absl::OkStatus();
  for (const std::unique_ptr<Port>& port : asio_ports_) {
    auto context = LoadTlsContext(options_.access);
    if (!context.ok()) return context.status();
    port->SetTls(*std::move(context));
  }
  return absl::OkStatus();
}

void Ports::Drain() {
  for (Listener* listener : listeners()) listener->Stop();
  for (const std::unique_ptr<Port>& port : asio_ports_) port->Drain();
}

void Ports::Close() {
  asio_ports_.clear();
  grpc_.reset();
}

bool Ports::exposed() const {
  return !std::ranges::all_of(listeners(), &Listener::is_loopback);
}

uint64_t Ports::connection_refusals() const {
  uint64_t total = 0;
  for (const Listener* listener : listeners()) total += listener->refusals();
  return total;
}

}  // namespace tokenbudget

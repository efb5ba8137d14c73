#pragma once

#include <memory>

#include "common/token.h"

namespace harrow::web {

// Answers `GET /healthz`, for probes that speak no gRPC, until it is destroyed.
class HttpServer {
 public:
  // Throws FailedPrecondition if it cannot listen. Port 0 takes any free port.
  explicit HttpServer(const Address& listen);
  ~HttpServer();

  const Address& address() const { return address_; }

 private:
  struct Parts;

  Address address_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace harrow::web

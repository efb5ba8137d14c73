#pragma once

#include <memory>
#include <optional>

#include "common/files.h"
#include "common/token.h"
#include "coordinator/farm/access.h"

namespace harrow::service {

// Serves the API over TLS, with reflection and the health service, until it is destroyed.
class Server {
 public:
  // Keeps the authority and `admin.token` in `data`. Port 0 takes any free port. Tokens name `advertise`, or else the
  // address that it listens on. `calls_per_second` is for each token, and 0 means any number.
  Server(farm::Farm& farm, const fs::path& data, const Address& listen, const std::optional<Address>& advertise,
         uint32_t calls_per_second);
  ~Server();

  const Address& address() const { return address_; }
  // For the tokens of programs on this host, from which the advertised address may not lead here.
  const farm::Identity& local_identity() const { return local_identity_; }

 private:
  struct Parts;

  Address address_;
  farm::Identity local_identity_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace harrow::service

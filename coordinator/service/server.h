#pragma once

#include <memory>
#include <optional>

#include "common/base/files.h"
#include "common/rpc/token.h"
#include "coordinator/farm/access.h"
#include "coordinator/farm/rate_limit.h"

namespace harrow::service {

struct Whereabouts {
  // Port 0 takes any free port.
  Address listen;
  // What tokens name, if not that.
  std::optional<Address> advertise;
  // Where the dashboard is served, and where browsers find it if not there.
  Address http;
  std::string http_url;
};

// Serves the API over TLS, with reflection and the health service, until it is destroyed.
class Server {
 public:
  // Keeps the authority and `admin.token` in `data`.
  Server(farm::Farm& farm, const fs::path& data, const Whereabouts& whereabouts, farm::RateLimit& rate_limit);
  ~Server();

  const Address& address() const { return address_; }
  const farm::Identity& identity() const { return identity_; }
  // For the tokens of programs on this host, from which the advertised address may not lead here.
  const farm::Identity& local_identity() const { return local_identity_; }

 private:
  struct Parts;

  Address address_;
  farm::Identity identity_;
  farm::Identity local_identity_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace harrow::service

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/rpc/token.h"
#include "coordinator/api/farm.h"
#include "coordinator/auth/rate_limit.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/service/addresses.h"

namespace harrow::service {

// Serves the API over TLS, with reflection and the health service, until it is destroyed.
class Server {
 public:
  // Keeps the authority and `admin.token` in the data directory.
  Server(api::Farm& farm, const Addresses& addresses, auth::RateLimit& rate_limit);
  ~Server();

  const Address& address() const { return address_; }
  const auth::Identity& identity() const { return identity_; }
  // For the tokens of programs on this host, from which the advertised address may not lead here.
  const auth::Identity& local_identity() const { return local_identity_; }

 private:
  struct Parts;

  Address address_;
  auth::Identity identity_;
  auth::Identity local_identity_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace harrow::service

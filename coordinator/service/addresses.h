#pragma once

#include <optional>
#include <string>

#include "common/rpc/token.h"

namespace harrow::service {

struct Addresses {
  // Port 0 takes any free port.
  Address listen;
  // What tokens name, if not that.
  std::optional<Address> advertise;
  // Where the dashboard is served, and where browsers find it if not there.
  Address http;
  std::string http_url;
  // The lab has given a certificate for it.
  bool has_http_certificate = false;

  // Its port is 0 if it is that of `listen`.
  Address Advertised() const;
  // Without a port.
  Address DashboardHost() const;
  // Tokens would otherwise cross a network in the clear. An https or a loopback `http_url` means that a proxy or a
  // tunnel sees to that.
  bool DashboardUsesTls() const;
  std::string DashboardUrl() const;
};

}  // namespace harrow::service

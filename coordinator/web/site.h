#pragma once

#include <string>

#include "coordinator/api/farm.h"
#include "coordinator/auth/rate_limit.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/web/http_server.h"

namespace harrow::web {

// What HTTP serves. /healthz and the dashboard's files show nothing that the farm holds; the rest takes a viewer's
// token.
class Site {
 public:
  Site(api::Farm& farm, auth::Identity identity, auth::RateLimit& rate_limit)
      : farm_(farm), identity_(std::move(identity)), rate_limit_(rate_limit) {}

  Response operator()(const Request& request) const;

 private:
  Response Route(const Request& request) const;
  std::string AdmittedSecret(const Request& request) const;

  api::Farm& farm_;
  auth::Identity identity_;
  auth::RateLimit& rate_limit_;
};

}  // namespace harrow::web

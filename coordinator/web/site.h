#pragma once

#include "coordinator/farm/access.h"
#include "coordinator/farm/rate_limit.h"
#include "coordinator/web/http_server.h"

namespace harrow::web {

// What HTTP serves. /healthz and the dashboard's files say nothing about the farm; the rest takes a viewer's token.
class Site {
 public:
  Site(farm::Farm& farm, farm::Identity identity, farm::RateLimit& rate_limit)
      : farm_(farm), identity_(std::move(identity)), rate_limit_(rate_limit) {}

  Response operator()(const Request& request) const;

 private:
  Response Route(const Request& request) const;
  std::string AdmittedSecret(const Request& request) const;

  farm::Farm& farm_;
  farm::Identity identity_;
  farm::RateLimit& rate_limit_;
};

}  // namespace harrow::web

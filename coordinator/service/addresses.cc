#include "coordinator/service/addresses.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>

namespace harrow::service {
namespace {

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name = {};
  return gethostname(name.data(), HOST_NAME_MAX) == 0 ? name.data() : "localhost";
}

std::string WithoutScheme(const std::string& url) { return url.substr(url.find("//") + 2); }

}  // namespace

Address Addresses::Advertised() const {
  return advertise.value_or(Address{.host = listen.IsWildcard() ? HostName() : listen.host});
}

Address Addresses::DashboardHost() const {
  if (http_url.empty()) {
    if (!http.IsWildcard()) return {.host = http.host};
    return {.host = advertise ? advertise->host : HostName()};
  }
  const std::string rest = WithoutScheme(http_url);
  return {.host = rest.substr(0, rest.starts_with('[') ? rest.find(']') + 1 : rest.find_first_of(":/"))};
}

bool Addresses::DashboardUsesTls() const {
  const bool is_shielded = http_url.starts_with("https://") || (!http_url.empty() && DashboardHost().IsLoopback());
  return has_http_certificate || !(http.IsLoopback() || is_shielded);
}

std::string Addresses::DashboardUrl() const {
  const char* scheme = DashboardUsesTls() || http_url.starts_with("https://") ? "https" : "http";
  if (http_url.empty()) return fmt::format("{}://{}:{}/", scheme, DashboardHost().host, http.port);
  return fmt::format("{}://{}{}", scheme, WithoutScheme(http_url), http_url.ends_with('/') ? "" : "/");
}

}  // namespace harrow::service

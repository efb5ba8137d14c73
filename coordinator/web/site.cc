#include "coordinator/web/site.h"

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/query/metrics.h"
#include "coordinator/web/assets.h"
#include "coordinator/web/calls.h"

namespace harrow::web {
namespace {

constexpr std::string_view kCallsPath = "/calls/";

// The browser loads nothing from elsewhere, runs no script but our files, and refuses to read any string as HTML.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

Response PlainText(unsigned status, const std::string& text) {
  return {.status = status, .content_type = "text/plain; charset=utf-8", .body = text + '\n'};
}

unsigned HttpStatusOf(const Error& error) {
  switch (error.code()) {
    case absl::StatusCode::kUnauthenticated: return 401;
    case absl::StatusCode::kPermissionDenied: return 403;
    case absl::StatusCode::kNotFound: return 404;
    case absl::StatusCode::kResourceExhausted: return 429;
    case absl::StatusCode::kDataLoss: return 500;
    case absl::StatusCode::kUnavailable: return 503;
    default: return 400;
  }
}

Response OnlyAllowing(const char* method) {
  Response refusal = PlainText(405, fmt::format("this address takes {}", method));
  refusal.headers["Allow"] = method;
  return refusal;
}

}  // namespace

Response Site::operator()(const Request& request) const {
  Response response;
  try {
    response = Route(request);
  } catch (const Error& error) {
    response = PlainText(HttpStatusOf(error), error.what());
    if (error.code() == absl::StatusCode::kUnauthenticated) response.headers["WWW-Authenticate"] = "Bearer";
  } catch (const std::exception& failure) {
    log::Error("{}", failure.what());
    response = PlainText(500, fmt::format("the coordinator failed: {}", failure.what()));
  }
  response.headers.insert({{"Cache-Control", "no-store"},
                           {"Content-Security-Policy", kContentPolicy},
                           {"Referrer-Policy", "no-referrer"},
                           {"X-Content-Type-Options", "nosniff"}});
  return response;
}

Response Site::Route(const Request& request) const {
  const std::string& path = request.path;
  if (request.lacks_tls && path != "/healthz") {
    throw InvalidInput("this port takes only HTTPS, so that no token travels in the clear; use {}",
                       identity_.dashboard_url);
  }
  if (path.starts_with(kCallsPath)) {
    if (request.method != "POST") return OnlyAllowing("POST");
    return {
        .content_type = "application/json",
        .body = CallWithJson(farm_, identity_, AdmittedSecret(request), path.substr(kCallsPath.size()), request.body)};
  }
  if (request.method != "GET" && request.method != "HEAD") return OnlyAllowing("GET, HEAD");
  if (path == "/healthz") {
    const std::optional<std::string> outage = farm_.engine.Outage();
    return outage ? PlainText(503, *outage) : PlainText(200, "ok");
  }
  if (path == "/metrics") {
    farm_.Authorize(AdmittedSecret(request), v1::ROLE_VIEWER);
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = query::GaugesText(farm_.data) + farm_.engine.meters().Text()};
  }
  const std::optional<Asset> asset = FindAsset(path.size() <= 1 ? "index.html" : path.substr(1));
  if (!asset) throw NotFound("there is no page {}; the dashboard is at /", Quoted(path));
  return {.content_type = std::string(asset->content_type), .body = std::string(asset->content)};
}

std::string Site::AdmittedSecret(const Request& request) const {
  std::string secret = auth::SecretIn(request.authorization);
  rate_limit_.Admit(secret, SteadyNow());
  return secret;
}

}  // namespace harrow::web

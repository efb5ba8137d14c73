#include <CLI/CLI.hpp>

#include "common/connection.h"
#include "common/log.h"
#include "common/process.h"
#include "common/times.h"
#include "common/version.h"
#include "coordinator/service/server.h"
#include "coordinator/triggers/hook_runner.h"
#include "coordinator/web/http_server.h"

namespace harrow {
namespace {

constexpr const char* kDefaultHttpAddress = "127.0.0.1:7412";

struct Options {
  std::string data;
  std::string listen = "127.0.0.1:7411";
  std::string advertise;
  std::string http;
  std::string lease_timeout = "2m";
  std::string quarantine_wait = "30m";
  std::string reprobe_after = "10m";
};

// The default address is only a convenience, so a second farm on this host may go without.
std::unique_ptr<web::HttpServer> StartHttp(const std::string& chosen) {
  try {
    auto server = std::make_unique<web::HttpServer>(Address::Parse(chosen.empty() ? kDefaultHttpAddress : chosen));
    log::Info("serving HTTP on {}", server->address().ToString());
    return server;
  } catch (const FailedPrecondition& error) {
    if (!chosen.empty()) throw;
    log::Warning("{}", error.what());
    return nullptr;
  }
}

void Coordinate(const Options& options) {
  const Address listen = Address::Parse(options.listen);
  const auto advertise = options.advertise.empty() ? std::nullopt : std::optional(Address::Parse(options.advertise));
  const farm::Patience patience = {.lease_timeout = ParseDuration(options.lease_timeout),
                                   .quarantine_wait = ParseDuration(options.quarantine_wait),
                                   .reprobe_after = ParseDuration(options.reprobe_after)};

  const File stop_signals = CatchStopSignals();
  const File lock = LockDataDirectory(options.data);
  farm::Farm farm(options.data, patience);
  const service::Server server(farm, options.data, listen, advertise);
  const auto http = StartHttp(options.http);
  // After the server, which hooks call, so that they end before it does.
  const triggers::HookRunner hooks(farm, server.local_identity(), fs::path(options.data) / "running-hooks");
  log::Info("harrow-coordinator {} is listening on {}; the admin token is in {}", kVersion, server.address().ToString(),
            (fs::path(options.data) / "admin.token").string());
  while (!AwaitReadable(stop_signals, absl::InfiniteDuration())) {
  }
  log::Info("shutting down");
}

}  // namespace
}  // namespace harrow

int main(int argc, char** argv) try {
  harrow::SilenceGrpc();
  harrow::Options options;
  CLI::App app("Holds a Harrow farm's job queue, suites and results.", "harrow-coordinator");
  app.set_version_flag("--version", std::string("harrow-coordinator ") + harrow::kVersion);
  app.add_option("--data", options.data, "Where everything is stored; made on the first start")
      ->required()
      ->type_name("DIR");
  app.add_option("--listen", options.listen, "Where to serve gRPC")->type_name("HOST:PORT")->capture_default_str();
  app.add_option("--advertise", options.advertise, "The address that tokens name, if not the one above")
      ->type_name("HOST:PORT");
  app.add_option("--http", options.http, "Where to serve /healthz")
      ->type_name("HOST:PORT")
      ->default_str(harrow::kDefaultHttpAddress);
  app.add_option("--lease-timeout", options.lease_timeout, "How long an agent may be silent before its tasks move")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--quarantine-wait", options.quarantine_wait,
                 "How long work waits when all its devices are quarantined")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--reprobe-after", options.reprobe_after, "When a quarantined device is first probed again")
      ->type_name("DURATION")
      ->capture_default_str();
  app.footer(
      "Example:\n  harrow-coordinator --data /var/lib/harrow --listen 0.0.0.0:7411 --advertise farm.example.org:7411");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  harrow::Coordinate(options);
  return 0;
} catch (const harrow::InvalidInput& error) {
  harrow::log::Error("{}", error.what());
  return 2;
} catch (const std::exception& error) {
  harrow::log::Error("{}", error.what());
  return 1;
}

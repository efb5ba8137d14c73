#include <CLI/CLI.hpp>

#include "common/connection.h"
#include "common/log.h"
#include "common/options.h"
#include "common/process.h"
#include "common/sizes.h"
#include "common/times.h"
#include "common/version.h"
#include "coordinator/farm/backup.h"
#include "coordinator/farm/upkeep.h"
#include "coordinator/service/server.h"
#include "coordinator/triggers/hook_runner.h"
#include "coordinator/triggers/housekeeper.h"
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
  std::string ageing = "5m";
  uint32_t rate_limit = 10'000;
  std::string reserve;
  std::string keep_logs = "90d";
  std::string keep_artifacts = "90d";
  std::string backup_dir;
  std::string backup_every;
  uint32_t backup_keep = 7;
};

void AddUpkeepOptions(CLI::App& app, Options& options) {
  app.add_option("--rate-limit", options.rate_limit, "Calls a second for each token; 0 for any number")
      ->type_name("N")
      ->capture_default_str();
  app.add_option("--reserve", options.reserve, "Disk space that new jobs and artifacts may not take [512MiB]")
      ->type_name("SIZE");
  app.add_option("--keep-logs", options.keep_logs, "How long a job's logs stay, or `forever`")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--keep-artifacts", options.keep_artifacts, "How long a job's artifacts stay, or `forever`")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--backup-dir", options.backup_dir, "Where backups go [backups/ in --data]")->type_name("DIR");
  app.add_option("--backup-every", options.backup_every, "How often to make one, or `never` [1d with --backup-dir]")
      ->type_name("DURATION");
  app.add_option("--backup-keep", options.backup_keep, "How many scheduled backups stay")
      ->check(CLI::Range(1, 10'000).description(""))
      ->type_name("N")
      ->capture_default_str();
}

absl::Duration ParsePeriod(const char* option, const std::string& text, const char* endless) {
  try {
    return text == endless ? absl::InfiniteDuration() : ParseDuration(text);
  } catch (const InvalidInput& error) {
    throw InvalidInput("{}: {}, or say `{}`", option, error.what(), endless);
  }
}

farm::UpkeepSettings UpkeepOf(const Options& options) {
  const bool has_backup_dir = !options.backup_dir.empty();
  const char* usual_interval = has_backup_dir ? "1d" : "never";
  farm::UpkeepSettings settings = {.backup_keep = options.backup_keep};
  if (!options.reserve.empty()) settings.reserve_bytes = ParseOption("--reserve", ParseSize, options.reserve);
  settings.keep_logs = ParsePeriod("--keep-logs", options.keep_logs, "forever");
  settings.keep_artifacts = ParsePeriod("--keep-artifacts", options.keep_artifacts, "forever");
  settings.backup_every =
      ParsePeriod("--backup-every", options.backup_every.empty() ? usual_interval : options.backup_every, "never");
  settings.backup_dir =
      fs::absolute(has_backup_dir ? fs::path(options.backup_dir) : fs::path(options.data) / farm::kBackupFolder);
  return settings;
}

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
  const Address listen = ParseOption("--listen", Address::Parse, options.listen);
  const auto advertise = options.advertise.empty()
                             ? std::nullopt
                             : std::optional(ParseOption("--advertise", Address::Parse, options.advertise));
  const farm::Patience patience = {
      .lease_timeout = ParseOption("--lease-timeout", ParseDuration, options.lease_timeout),
      .quarantine_wait = ParseOption("--quarantine-wait", ParseDuration, options.quarantine_wait),
      .reprobe_after = ParseOption("--reprobe-after", ParseDuration, options.reprobe_after),
      .ageing = ParsePeriod("--ageing", options.ageing, "never")};
  const farm::UpkeepSettings upkeep = UpkeepOf(options);

  RaiseOpenFileLimit();
  const File stop_signals = CatchStopSignals();
  const File lock = LockDataDirectory(options.data);
  farm::CheckBackupPlace(options.data, upkeep.backup_dir);
  farm::Farm farm(options.data, patience, upkeep);
  const service::Server server(farm, options.data, listen, advertise, options.rate_limit);
  const auto http = StartHttp(options.http);
  // After the server, which hooks call, so that they end before it does.
  const triggers::HookRunner hooks(farm, server.local_identity(), fs::path(options.data) / "running-hooks");
  const triggers::Housekeeper housekeeper(farm);
  log::Info("harrow-coordinator {} is listening on {}; the admin token is in {}", kVersion, server.address().ToString(),
            (fs::path(options.data) / farm::kAdminTokenFile).string());
  while (!AwaitReadable(stop_signals, absl::InfiniteDuration())) {
  }
  log::Info("shutting down");
}

}  // namespace
}  // namespace harrow

int main(int argc, char** argv) try {
  harrow::SetUpGrpc();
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
  app.add_option("--ageing", options.ageing, "How soon a job that is kept back gains a level of priority, or `never`")
      ->type_name("DURATION")
      ->capture_default_str();
  harrow::AddUpkeepOptions(app, options);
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

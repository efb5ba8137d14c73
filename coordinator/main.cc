

#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/program/command_line.h"
#include "common/program/options.h"
#include "common/program/readiness.h"
#include "common/program/version.h"
#include "common/rpc/connection.h"
#include "coordinator/api/farm.h"
#include "coordinator/auth/rate_limit.h"
#include "coordinator/bisection/bisector.h"
#include "coordinator/maintenance/backup.h"
#include "coordinator/maintenance/backup_folder.h"
#include "coordinator/maintenance/chores.h"
#include "coordinator/maintenance/housekeeper.h"
#include "coordinator/pools/pool_driver.h"
#include "coordinator/service/authority.h"
#include "coordinator/service/server.h"
#include "coordinator/store/data_directory.h"
#include "coordinator/triggers/hook_runner.h"
#include "coordinator/triggers/schedules.h"
#include "coordinator/web/http_server.h"
#include "coordinator/web/site.h"

namespace harrow {
namespace {

constexpr const char* kDefaultHttpAddress = "127.0.0.1:7412";

struct Options {
  std::string data;
  std::string listen = "127.0.0.1:7411";
  std::string advertise;
  std::string http;
  std::string http_url;
  std::string http_cert;
  std::string http_key;
  std::string squeue_every = "1m";
  std::string lease_timeout = "2m";
  std::string quarantine_wait = "30m";
  std::string reprobe_after = "10m";
  std::string try_again_for = "10m";
  std::string ageing = "5m";
  uint32_t rate_limit = 10'000;
  std::string reserve;
  std::string keep_logs;
  std::string keep_artifacts;
  std::string backup_dir;
  std::string backup_every = "1d";
  uint32_t backup_keep = 7;
};

void AddMaintenanceOptions(CLI::App& app, Options& options) {
  app.add_option("--rate-limit", options.rate_limit, "Calls a second for each token; 0 for any number")
      ->type_name("N")
      ->capture_default_str();
  app.add_option("--reserve", options.reserve, "Disk space that new jobs and artifacts may not take [512MiB]")
      ->type_name("SIZE");
  app.add_option("--keep-logs", options.keep_logs,
                 "How long a job's logs stay, or `forever` [90d, or a longer one given last]")
      ->type_name("DURATION");
  app.add_option("--keep-artifacts", options.keep_artifacts, "How long a job's artifacts stay, likewise")
      ->type_name("DURATION");
  app.add_option("--backup-dir", options.backup_dir, "Where backups go [backups/ in --data]")->type_name("DIR");
  app.add_option("--backup-every", options.backup_every, "How often to make one, or `never`")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--backup-keep", options.backup_keep, "How many automatic backups stay")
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

maintenance::Settings MaintenanceOf(const Options& options) {
  const bool has_backup_dir = !options.backup_dir.empty();
  maintenance::Settings settings = {.backup_keep = options.backup_keep, .is_backup_dir_default = !has_backup_dir};
  if (!options.keep_logs.empty()) settings.keep_logs = ParsePeriod("--keep-logs", options.keep_logs, "forever");
  if (!options.keep_artifacts.empty()) {
    settings.keep_artifacts = ParsePeriod("--keep-artifacts", options.keep_artifacts, "forever");
  }
  settings.backup_every = ParsePeriod("--backup-every", options.backup_every, "never");
  settings.backup_dir =
      fs::absolute(has_backup_dir ? fs::path(options.backup_dir) : fs::path(options.data) / store::kBackupFolder);
  return settings;
}

api::Farm::Settings SettingsOf(const Options& options) {
  api::Farm::Settings settings;
  settings.timeouts = {.lease_timeout = ParseOption("--lease-timeout", ParseDuration, options.lease_timeout),
                       .quarantine_wait = ParseOption("--quarantine-wait", ParseDuration, options.quarantine_wait),
                       .reprobe_after = ParseOption("--reprobe-after", ParseDuration, options.reprobe_after),
                       .try_again_for = ParseOption("--try-again-for", ParseDuration, options.try_again_for),
                       .ageing = ParsePeriod("--ageing", options.ageing, "never")};
  if (!options.reserve.empty()) settings.reserve_bytes = ParseOption("--reserve", ParseSize, options.reserve);
  settings.chores = MaintenanceOf(options);
  return settings;
}

// gRPC does not listen yet, so its port is among the free ones. If that is drawn, it is held while another is.
std::unique_ptr<web::HttpServer> ListenOnAnyPort(const std::string& host, uint16_t grpc_port) {
  auto http = std::make_unique<web::HttpServer>(Address{.host = host});
  if (http->address().port == grpc_port) return std::make_unique<web::HttpServer>(Address{.host = host});
  return http;
}

// A second farm on this host finds the default taken. `harrow dashboard` knows where it went instead.
std::unique_ptr<web::HttpServer> ListenForHttp(const std::string& chosen, uint16_t grpc_port) {
  const Address address = ParseOption("--http", Address::Parse, chosen.empty() ? kDefaultHttpAddress : chosen);
  if (address.port == 0 || (chosen.empty() && address.port == grpc_port)) {
    return ListenOnAnyPort(address.host, grpc_port);
  }
  try {
    return std::make_unique<web::HttpServer>(address);
  } catch (const FailedPrecondition& error) {
    if (!chosen.empty()) throw;
    log::Warning("{}", error.what());
    return ListenOnAnyPort(address.host, grpc_port);
  }
}

// All but the port of HTTP, which is known once it listens.
service::Addresses AddressesOf(const Options& options) {
  service::Addresses addresses = {.listen = ParseOption("--listen", Address::Parse, options.listen)};
  if (!options.advertise.empty()) addresses.advertise = ParseOption("--advertise", Address::Parse, options.advertise);
  addresses.has_http_certificate = !options.http_cert.empty();
  const std::string& url = addresses.http_url = options.http_url;
  const bool is_url = url.starts_with("http://") || url.starts_with("https://");
  if (!url.empty() && (!is_url || Printable(url) != url || url.find_first_of("?# ") != std::string::npos)) {
    throw InvalidInput("--http-url takes an address such as https://farm.example.org/harrow/; not {}", Quoted(url));
  }
  return addresses;
}

void GiveCertificate(web::HttpServer& http, const Options& options, const service::Addresses& addresses) {
  if (addresses.has_http_certificate) {
    http.UseCertificate(ReadFile(options.http_cert), ReadFile(options.http_key));
    return;
  }
  const fs::path data = options.data;
  const service::ServerCredentials own =
      service::IssueServerCredentials(data / store::kAuthorityFile, addresses.DashboardHost().BareHost());
  http.UseCertificate(own.certificate_pem, own.key_pem);
  ReplaceFile(data / store::kCertificateFile, Token{.authority = own.authority}.AuthorityPem());
}

void Coordinate(const Options& options) {
  if (options.data.empty()) throw InvalidInput("--data DIR is required; see harrow-coordinator --help");
  service::Addresses addresses = AddressesOf(options);
  const api::Farm::Settings settings = SettingsOf(options);

  const absl::Duration squeue_every = ParseOption("--squeue-every", ParseDuration, options.squeue_every);
  RaiseOpenFileLimit();
  const File stop_signals = CatchStopSignals();
  const File lock = LockDataDirectory(options.data);
  maintenance::CheckBackupPlace(options.data, settings.chores.backup_dir);
  store::Reserve::DropBallastIfFull(options.data);
  maintenance::BackUpBeforeMigration(options.data, store::Reserve(options.data, settings.reserve_bytes),
                                     settings.chores);
  api::Farm farm(options.data, settings);
  auth::RateLimit rate_limit(options.rate_limit);
  const std::unique_ptr<web::HttpServer> http = ListenForHttp(options.http, addresses.listen.port);
  addresses.http = http->address();
  const service::Server server(farm, addresses, rate_limit);
  if (addresses.DashboardUsesTls()) GiveCertificate(*http, options, addresses);
  http->Serve(web::Site(farm, server.identity(), rate_limit));
  log::Info("serving {} on {}", addresses.DashboardUsesTls() ? "HTTPS" : "HTTP", http->address().ToString());
  // After the server, which hooks call, so that they end before it does.
  const triggers::HookRunner hooks(farm.data, farm.engine, server.local_identity());
  const triggers::ScheduleRunner schedules(farm.data, farm.engine);
  const bisection::Bisector bisector(farm.data, farm.engine);
  const maintenance::Housekeeper housekeeper(farm.chores);
  const pools::PoolDriver pools(farm.data, farm.engine, server.identity(), squeue_every);
  log::Info("harrow-coordinator {} is listening on {}; the admin token is in {}", kVersion, server.address().ToString(),
            (fs::path(options.data) / store::kAdminTokenFile).string());
  AnnounceReadiness();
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
  app.add_option("--data", options.data, "Where everything is stored; made on the first start")->type_name("DIR");
  app.add_option("--listen", options.listen, "Where to serve gRPC")->type_name("HOST:PORT")->capture_default_str();
  app.add_option("--advertise", options.advertise, "The address that tokens name, if not the one above")
      ->type_name("HOST:PORT");
  app.add_option("--http", options.http, "Where to serve the dashboard, /metrics and /healthz")
      ->type_name("HOST:PORT")
      ->default_str(harrow::kDefaultHttpAddress);
  app.add_option("--http-url", options.http_url, "Where browsers find the dashboard, if a proxy stands before it")
      ->type_name("URL");
  CLI::Option* certificate = app.add_option("--http-cert", options.http_cert,
                                            "The dashboard's certificate chain, in PEM [one of the farm's own]")
                                 ->check(CLI::ExistingFile.description(""))
                                 ->type_name("FILE");
  certificate->needs(app.add_option("--http-key", options.http_key, "Its private key")
                         ->check(CLI::ExistingFile.description(""))
                         ->type_name("FILE")
                         ->needs(certificate));
  app.add_option("--squeue-every", options.squeue_every, "How often pools look at Slurm's queue")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--lease-timeout", options.lease_timeout, "How long an agent may be silent before its tasks move")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--quarantine-wait", options.quarantine_wait,
                 "How long work waits when all its devices are quarantined")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--try-again-for", options.try_again_for, "How long a task that exits with 75 is tried again")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--reprobe-after", options.reprobe_after, "When a quarantined device is first probed again")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--ageing", options.ageing, "How soon a job that is kept back gains a level of priority, or `never`")
      ->type_name("DURATION")
      ->capture_default_str();
  harrow::AddMaintenanceOptions(app, options);
  app.footer(
      "Example:\n  harrow-coordinator --data /var/lib/harrow --listen 0.0.0.0:7411 --advertise farm.example.org:7411");
  if (const std::optional<int> code = harrow::ParseCommandLine(app, argc, argv)) return *code;
  harrow::Coordinate(options);
  return 0;
} catch (const std::exception& failure) {
  return harrow::ReportFatal(failure);
}

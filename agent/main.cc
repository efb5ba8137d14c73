#include <unistd.h>
#include <CLI/CLI.hpp>

#include <csignal>

#include "agent/agent.h"
#include "agent/devices/discovery.h"
#include "agent/devices/tool.h"
#include "agent/enrolment.h"
#include "common/connection.h"
#include "common/log.h"
#include "common/process.h"
#include "common/text.h"
#include "common/times.h"
#include "common/version.h"

namespace harrow::agent {
namespace {

constexpr std::string_view kDataFormat = "1";

struct Options {
  std::string data;
  std::string cache;
  std::string coordinator;
  Names labels;
  devices::DiscoveryOptions discovery;
  std::string cards = "all";
  std::string tool_timeout = "30s";
  uint64_t storage_limit_bytes = uint64_t{100} << 30;
  std::string grace_period = "10s";
  std::string probe;
  bool list_devices = false;
};

Values ParseLabels(const Names& assignments) {
  Values labels = ParseAssignments(assignments, "--label");
  if (labels.size() < assignments.size()) {
    throw InvalidInput("a label is given twice, and can have only one value; keep one");
  }
  for (const auto& [name, value] : labels) CheckLabel(name, value);
  return labels;
}

// A probe that cannot start would fail every card.
std::string FindProbe(const std::string& program) {
  if (program.empty() || (program.find('/') == std::string::npos && devices::IsOnPath(program))) return program;
  if (access(program.c_str(), X_OK) != 0 || !fs::is_regular_file(program)) {
    throw InvalidInput("--probe {} is no executable file; name one program, and put any arguments in a script",
                       Quoted(program));
  }
  return fs::absolute(program);
}

void CheckDataFormat(const fs::path& data) {
  const std::optional<std::string> format = ReadFileIfExists(data / "format");
  if (!format) {
    ReplaceFile(data / "format", std::string(kDataFormat) + '\n');
  } else if (Trimmed(*format) != kDataFormat) {
    throw FailedPrecondition("{} has format {}, and this agent knows {}; run the newer Harrow that wrote it",
                             data.string(), Quoted(Trimmed(*format)), kDataFormat);
  }
}

std::vector<v1::Device> FindDevices(const Options& options) {
  devices::DiscoveryOptions discovery = options.discovery;
  discovery.cards = devices::ParseCards(options.cards);
  discovery.tool_timeout = ParseDuration(options.tool_timeout);
  return devices::Discover(discovery);
}

void Work(const Options& options) {
  if (options.data.empty()) throw InvalidInput("--data DIR is required; see harrow-agent --help");
  Settings settings = {.labels = ParseLabels(options.labels),
                       .devices = FindDevices(options),
                       .storage_limit_bytes = options.storage_limit_bytes,
                       .grace_period = ParseDuration(options.grace_period),
                       .probe = FindProbe(options.probe)};
  if (settings.devices.empty()) throw InvalidInput("this agent would have no device; give it --cpu-slots 1");

  const File interrupt = CatchStopSignals();
  const File lock = LockDataDirectory(options.data);
  settings.data = fs::canonical(options.data);
  CheckDataFormat(settings.data);
  settings.cache = options.cache.empty() ? settings.data / "cache" : fs::absolute(options.cache);
  fs::create_directories(settings.cache);
  if (const auto credential = Enrol(settings.data, Variable("HARROW_JOIN_TOKEN"), options.coordinator, interrupt)) {
    RunAgent(settings, *credential, interrupt);
  }
}

void DefineOptions(CLI::App& app, Options& options) {
  app.set_version_flag("--version", std::string("harrow-agent ") + kVersion);
  app.add_option("--data", options.data, "Where the credential, the spool and environments are kept")->type_name("DIR");
  app.add_option("--label", options.labels, "Something that a run's `runner` can ask for; may be repeated")
      ->type_name("K=V");
  app.add_option("--cards", options.cards, "Which cards to use: numbers such as 0,2, or all, or none")
      ->envname("HARROW_CARDS")
      ->type_name("LIST")
      ->capture_default_str();
  app.add_flag("--intel-tiles", options.discovery.intel_tiles, "Make each tile of an Intel card a device of its own");
  app.add_option("--cpu-slots", options.discovery.cpu_slots, "How many tasks may run on the CPUs at once")
      ->check(CLI::Range(0, 4096).description(""))
      ->type_name("N")
      ->capture_default_str();
  app.add_option("--cache", options.cache, "What tasks see as HARROW_CACHE; never evicted from [DIR/cache]")
      ->type_name("DIR");
  app.add_option("--coordinator", options.coordinator, "Where to connect, if not to the token's address")
      ->type_name("HOST:PORT");
  app.add_option("--storage-limit", options.storage_limit_bytes,
                 "Past this, unused environments, inputs and suites are evicted")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE")
      ->default_str("100GiB");
  app.add_option("--grace-period", options.grace_period, "Between SIGTERM and SIGKILL")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--probe", options.probe, "Tests a suspect device, pinned to it: exit code 0 means that it works")
      ->type_name("PROGRAM");
  app.add_option("--tool-timeout", options.tool_timeout, "How long a call of nvidia-smi or xpu-smi may take")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--host-root", options.discovery.host_root, "Look for cards in DIR/sys and DIR/dev")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR");
  app.add_flag("--list-devices", options.list_devices, "Print this host's devices as JSON, and exit");
  app.footer(
      "Example:\n  export HARROW_JOIN_TOKEN=...   # from `harrow agent add NAME`; needed the first time only\n"
      "  harrow-agent --data /var/lib/harrow-agent --label driver=rolling");
}

}  // namespace
}  // namespace harrow::agent

int main(int argc, char** argv) try {
  harrow::SilenceGrpc();
  // If it were inherited as ignored, children would be reaped before their exit status could be read.
  std::signal(SIGCHLD, SIG_DFL);
  harrow::agent::Options options;
  CLI::App app("Runs a Harrow farm's tasks on this host's devices.", "harrow-agent");
  harrow::agent::DefineOptions(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (options.list_devices) {
    fmt::print("{}\n", harrow::devices::ToJson(harrow::agent::FindDevices(options)));
  } else {
    harrow::agent::Work(options);
  }
  return 0;
} catch (const harrow::InvalidInput& error) {
  harrow::log::Error("{}", error.what());
  return 2;
} catch (const std::exception& error) {
  harrow::log::Error("{}", error.what());
  return 1;
}

#include <absl/cleanup/cleanup.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <limits>

#include "agent/agent.h"
#include "agent/devices/allocation.h"
#include "agent/devices/discovery.h"
#include "agent/execution/task_user.h"
#include "agent/host_check.h"
#include "agent/link/enrolment.h"
#include "agent/storage/data_directory.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/base/tool.h"
#include "common/program/command_line.h"
#include "common/program/home.h"
#include "common/program/options.h"
#include "common/rpc/connection.h"

namespace harrow::agent {
namespace {

struct Options {
  std::string data;
  std::string cache;
  std::string coordinator;
  Names labels;
  devices::DiscoveryOptions discovery;
  std::string cards = "all";
  std::string tool_timeout = "30s";
  std::string health_interval = "1m";
  std::string storage_limit = "100GiB";
  std::string min_free = "1GiB";
  std::string log_limit = "64MiB";
  std::string grace_period = "10s";
  std::string upload_timeout = "30m";
  std::string probe;
  std::string containment = "auto";
  std::string confinement = "auto";
  std::string task_user;
  std::string container_engine = "auto";
  Names container_options;
  std::string time_limit;
  std::string leave_when_idle;
  bool is_temporary = false;
  bool list_devices = false;
  bool check = false;
};

Values ParseLabels(const Names& options) {
  Names assignments;
  for (const std::string& option : options) std::ranges::move(SplitCommas(option), std::back_inserter(assignments));
  Values labels = ParseAssignments(assignments, "--label");
  if (labels.size() < assignments.size()) {
    throw InvalidInput("a label is given twice, and can have only one value; keep one");
  }
  for (const auto& [name, value] : labels) CheckLabel(name, value);
  return labels;
}

// A probe that cannot start would fail every card.
std::string FindProbe(const std::string& program) {
  if (program.empty() || (program.find('/') == std::string::npos && HasProgram(program))) return program;
  if (access(program.c_str(), X_OK) != 0 || !fs::is_regular_file(program)) {
    throw InvalidInput("--probe {} is no executable file; name one program, and put any arguments in a script",
                       Quoted(program));
  }
  return fs::absolute(program);
}

Containment::Kind ParseContainment(const std::string& word) {
  if (word == "auto") return Containment::Kind::kAuto;
  if (word == "cgroup") return Containment::Kind::kCgroup;
  if (word == "subreaper") return Containment::Kind::kSubreaper;
  throw InvalidInput("--containment takes auto, cgroup or subreaper; not {}", Quoted(word));
}

Confinement::Kind ParseConfinement(const std::string& word) {
  if (word == "auto") return Confinement::Kind::kAuto;
  if (word == "namespaces") return Confinement::Kind::kNamespaces;
  if (word == "landlock") return Confinement::Kind::kLandlock;
  if (word == "none") return Confinement::Kind::kNone;
  throw InvalidInput("--confinement takes auto, namespaces, landlock or none; not {}", Quoted(word));
}

uint64_t ParseLogLimit(const std::string& text) {
  constexpr uint64_t kLeast = uint64_t{64} << 10;
  const uint64_t bytes = text == "none" ? std::numeric_limits<uint64_t>::max() : ParseSize(text);
  if (bytes < kLeast) throw InvalidInput("give at least {}, or `none` for no limit", HumanSize(kLeast));
  return bytes;
}

devices::DiscoveryOptions DiscoveryOf(const Options& options) {
  devices::DiscoveryOptions discovery = options.discovery;
  discovery.cards = devices::ParseCards(options.cards);
  discovery.tool_timeout = ParseOption("--tool-timeout", ParseDuration, options.tool_timeout);
  return discovery;
}

// All but the folders and the devices.
Settings SettingsOf(const Options& options) {
  Settings settings;
  if (!options.time_limit.empty()) {
    settings.deadline = SteadyNow() + ParseOption("--time-limit", ParseDuration, options.time_limit);
  }
  if (!options.leave_when_idle.empty()) {
    settings.idle_time = ParseOption("--leave-when-idle", ParseDuration, options.leave_when_idle);
  }
  settings.host.is_signalled_with_tasks = devices::InSlurmJob();
  const auto find_engines = [&](const std::string& choice) {
    return FindContainerEngines(choice, options.container_options);
  };
  settings.host.container_engines = ParseOption("--container-engine", find_engines, options.container_engine);
  settings.labels = ParseLabels(options.labels);
  settings.host.storage.limit_bytes = ParseOption("--storage-limit", ParseSize, options.storage_limit);
  settings.host.storage.min_free_bytes = ParseOption("--min-free", ParseSize, options.min_free);
  settings.host.log_limit_bytes = ParseOption("--log-limit", ParseLogLimit, options.log_limit);
  settings.host.grace_period = ParseOption("--grace-period", ParseDuration, options.grace_period);
  settings.upload_timeout = ParseOption("--upload-patience", ParseDuration, options.upload_timeout);
  settings.host.health_interval = ParseOption("--health-interval", ParseDuration, options.health_interval);
  settings.host.probe = FindProbe(options.probe);
  settings.host.containment = ParseContainment(options.containment);
  settings.host.confinement = ParseConfinement(options.confinement);
  if (!options.task_user.empty()) settings.host.task_user = FindTaskUser(options.task_user);
  settings.host.discovery = DiscoveryOf(options);
  return settings;
}

void SetUpFolders(const fs::path& data, const Options& options, HostSettings& host) {
  StorageSettings& storage = host.storage;
  storage.data = fs::canonical(data);
  CheckDataFormat(storage.data);
  // As installed, only root can read it. Hiding it for nothing would make Landlock freeze /etc.
  constexpr const char* kUnitVariables = "/etc/harrow/agent.env";
  if (access(kUnitVariables, R_OK) == 0) host.private_paths.emplace_back(kUnitVariables);
  if (options.is_temporary) host.private_paths.push_back(storage.data.parent_path());
  if (const std::optional<fs::path> home = HarrowHome()) {
    host.private_paths.insert(host.private_paths.end(), {*home / kLoginFile, *home / kLocalFarmFolder});
  }
  storage.is_cache_ours = options.cache.empty();
  storage.cache = storage.is_cache_ours ? storage.data / "cache" : fs::absolute(options.cache);
  const bool is_cache_new = fs::create_directories(storage.cache);
  // A link leads to someone else's folder.
  if (fs::is_symlink(storage.cache)) storage.is_cache_ours = false;
  if (!host.task_user) return;
  if (is_cache_new || storage.is_cache_ours) GiveFolder(storage.cache, *host.task_user);
  AdmitTaskUser(*host.task_user, storage.data, storage.cache);
}

void Work(const Options& options) {
  if (options.data.empty()) throw InvalidInput("--data DIR is required; see harrow-agent --help");
  Settings settings = SettingsOf(options);
  settings.host.devices = devices::Discover(settings.host.discovery);
  if (settings.host.devices.empty()) throw InvalidInput("this agent would have no device; give it --cpu-slots 1");
  // Tasks must be able to read suites and inputs, and to write nowhere but in the folders that they are given.
  if (settings.host.task_user) umask(022);
  const File interrupt = CatchStopSignals();
  const fs::path data = options.is_temporary ? MakeDataDirectoryIn(options.data) : fs::path(options.data);
  const absl::Cleanup removal = [&] {
    if (options.is_temporary) RemoveDataDirectory(data);
  };
  const File lock = LockDataDirectory(data);
  SetUpFolders(data, options, settings.host);
  DisownCopiedAttempts(data, lock);
  const Enrolment enrolment = {Variable("HARROW_JOIN_TOKEN"), options.coordinator, settings.idle_time};
  if (const std::optional<Token> credential = Enrol(settings.host.storage.data, enrolment, interrupt)) {
    RunAgent(settings, *credential, interrupt);
  }
}

void DefineOptions(CLI::App& app, Options& options) {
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
  app.add_option("--cache", options.cache, "HARROW_CACHE, never evicted from [DIR/cache, which may be]")
      ->type_name("DIR");
  app.add_option("--coordinator", options.coordinator, "Where to connect, if not to the token's address")
      ->type_name("HOST:PORT");
  app.add_option("--storage-limit", options.storage_limit,
                 "Past this, unused environments, inputs and suites are evicted")
      ->type_name("SIZE")
      ->capture_default_str();
  app.add_option("--min-free", options.min_free,
                 "With less free disk, the agent evicts what is its own, or else pauses")
      ->type_name("SIZE")
      ->capture_default_str();
  app.add_option("--log-limit", options.log_limit,
                 "A longer log keeps only its start and its end: 64KiB or more, or `none`")
      ->type_name("SIZE")
      ->capture_default_str();
  app.add_option("--upload-patience", options.upload_timeout, "How long a result waits for room on the coordinator")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--task-user", options.task_user, "Run tasks as this user; the agent must be root")->type_name("NAME");
  app.add_option("--containment", options.containment, "What holds an attempt's processes: auto, cgroup or subreaper")
      ->type_name("KIND")
      ->capture_default_str();
  app.add_option("--confinement", options.confinement,
                 "What hides Harrow's files from tasks: auto, namespaces, landlock or none")
      ->envname("HARROW_CONFINEMENT")
      ->type_name("KIND")
      ->capture_default_str();
  app.add_option("--grace-period", options.grace_period, "Between SIGTERM and SIGKILL")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--probe", options.probe, "Tests a suspect device, pinned to it: exit code 0 means that it works")
      ->type_name("PROGRAM");
  app.add_option("--health-interval", options.health_interval, "How often idle cards are checked")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--tool-timeout", options.tool_timeout, "How long a call of nvidia-smi or xpu-smi may take")
      ->type_name("DURATION")
      ->capture_default_str();
  app.add_option("--host-root", options.discovery.host_root, "Look for cards in DIR/sys and DIR/dev")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR");
  app.add_option("--container-engine", options.container_engine, "For runs with an image: auto, podman, docker or none")
      ->envname("HARROW_CONTAINER_ENGINE")
      ->type_name("NAME")
      ->capture_default_str();
  app.add_option("--container-option", options.container_options, "Another option for its `run`; may be repeated")
      ->type_name("OPTION");
  app.add_option("--time-limit", options.time_limit, "Stop after so long, and take no task that would outlast it")
      ->type_name("DURATION");
  app.add_option("--leave-when-idle", options.leave_when_idle, "Stop after so long without work")
      ->type_name("DURATION");
  app.add_flag("--temporary", options.is_temporary,
               "Keep the data in a new folder within --data, and remove it at the end");
  app.add_flag("--list-devices", options.list_devices, "Print this host's devices as JSON, and exit")
      ->configurable(false);
  app.add_flag("--check", options.check, "Print what works on this host and what does not, and exit")
      ->configurable(false);
  app.footer(
      "Example:\n  export HARROW_JOIN_TOKEN=...   # from `harrow agent add NAME`; needed the first time only\n"
      "  harrow-agent --data /var/lib/harrow-agent --label driver=rolling");
}

}  // namespace
}  // namespace harrow::agent

int main(int argc, char** argv) try {
  harrow::SetUpGrpc();
  // If it were inherited as ignored, children would be reaped before their exit status could be read.
  std::signal(SIGCHLD, SIG_DFL);
  harrow::agent::Options options;
  CLI::App app("Runs a Harrow farm's tasks on this host's devices.", "harrow-agent");
  harrow::agent::DefineOptions(app, options);
  if (const std::optional<int> code = harrow::ParseCommandLine(app, argc, argv)) return *code;
  if (options.check) return harrow::agent::PrintHostCheck(harrow::agent::SettingsOf(options).host) ? 0 : 1;
  if (options.list_devices) {
    fmt::print("{}\n", harrow::devices::ToJson(harrow::devices::Discover(harrow::agent::DiscoveryOf(options))));
  } else {
    harrow::agent::Work(options);
  }
  return 0;
} catch (const std::exception& failure) {
  return harrow::ReportFatal(failure);
}

#include "cli/client/local_farm.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include "cli/client/client.h"
#include "cli/client/credentials.h"
#include "cli/client/home.h"
#include "cli/output/terminal.h"
#include "common/base/error.h"
#include "common/base/port_claim.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow::cli {
namespace {

constexpr uint16_t kUsualPort = 7411;
constexpr const char* kAgentName = "local";
// A vendor's tool can take minutes on a sick card.
constexpr absl::Duration kStartTimeout = absl::Minutes(5);
constexpr absl::Duration kStopTimeout = absl::Minutes(1);

// Makes a second `harrow up` or `down` wait for the first.
File LockLocalFarm() {
  if (fs::create_directories(LocalFarmDirectory())) fs::permissions(LocalFarmDirectory(), fs::perms::owner_all);
  File lock = File::Open(LocalFarmDirectory(), O_RDONLY);
  flock(lock.descriptor(), LOCK_EX);
  return lock;
}

// Starts harrow-ROLE with a data directory and a log of that name, and waits until it `is_ready`.
void Start(const std::string& role, const Names& options, const Values& variables,
           const std::function<bool()>& is_ready) {
  const fs::path log_path = LocalFarmDirectory() / (role + ".log");
  const File log = File::Open(log_path, O_WRONLY | O_CREAT | O_APPEND);
  ProcessSpec command = {.arguments = {fs::read_symlink("/proc/self/exe").replace_filename("harrow-" + role), "--data",
                                       LocalFarmDirectory() / role},
                         .environment = variables,
                         .output = log.descriptor(),
                         .errors = log.descriptor()};
  if (!fs::exists(command.arguments.front())) {
    throw FailedPrecondition("a local farm needs {}; install the package harrow-{}", command.arguments.front(), role);
  }
  command.arguments.insert(command.arguments.end(), options.begin(), options.end());
  command.environment.merge(CurrentEnvironment());
  const uint64_t log_start = log.Size();
  const File process = OpenProcess(Spawn(command));

  const absl::Time deadline = SteadyNow() + kStartTimeout;
  while (!AwaitReadable(process, absl::Milliseconds(20)) && SteadyNow() < deadline) {
    if (is_ready()) return;
  }
  throw Unavailable("the local {} did not start. From {}:\n{}", role, log_path.string(),
                    Trimmed(File::Open(log_path, O_RDONLY).ReadAt(log_start, 2000)));
}

// Nothing, if the coordinator does not answer.
std::optional<bool> IsAgentOnline(const Token& token) {
  try {
    const v1::ListAgentsResponse page = Client(token).Call(v1::ListAgentsRequest());
    return std::ranges::any_of(
        page.agents(), [](const auto& a) { return a.name() == kAgentName && a.state() != v1::AGENT_STATE_OFFLINE; });
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Unless one is asked for, the port that it had, so that its tokens keep working, or any other if that is taken.
PortClaim ClaimPort(uint16_t asked) {
  const std::optional<Token> last = LocalToken();
  const uint16_t usual = last ? Address::Parse(last->address).port : kUsualPort;
  if (std::optional<PortClaim> claim = PortClaim::On(asked == 0 ? usual : asked)) return *std::move(claim);
  if (asked != 0) throw FailedPrecondition("port {} is in use, or needs privileges; choose another", asked);
  return PortClaim::OnAny();
}

void StartCoordinator(uint16_t asked) {
  const PortClaim port = ClaimPort(asked);
  const std::string address = fmt::format("127.0.0.1:{}", port.number());
  Start("coordinator", {"--listen", address}, {}, [&] {
    const std::optional<Token> token = LocalToken();
    return token && token->address == address && IsAgentOnline(*token).has_value();
  });
}

bool Stop(const std::string& role) {
  const std::optional<pid_t> pid = DataDirectoryOwner(LocalFarmDirectory() / role);
  const File process = pid ? OpenProcess(*pid) : File();
  // Asked again now that the descriptor pins the process, so that no other can have got its id in between.
  if (!process || DataDirectoryOwner(LocalFarmDirectory() / role) != pid) return false;
  SignalProcess(process, SIGTERM);
  if (!AwaitReadable(process, kStopTimeout)) {
    SignalProcess(process, SIGKILL);
    AwaitReadable(process, kStopTimeout);
  }
  return true;
}

}  // namespace

bool StartLocalFarm(const Names& agent_options, uint16_t port) {
  const File lock = LockLocalFarm();
  if (!DataDirectoryOwner(LocalFarmDirectory() / "coordinator")) {
    const std::optional<Token> before = LocalToken();
    StartCoordinator(port);
    // An agent that outlived its coordinator would go on calling the old address.
    if (before.value_or(Token()).address != LocalToken().value_or(Token()).address) Stop("agent");
  }
  if (DataDirectoryOwner(LocalFarmDirectory() / "agent")) return false;

  const std::optional<Token> token = LocalToken();
  if (!token) throw Unavailable("the local coordinator has lost its admin.token; run `harrow down`, then `harrow up`");
  v1::AddAgentRequest request;
  request.set_name(kAgentName);
  const fs::path remembered = LocalFarmDirectory() / "agent.options";
  Names options = agent_options;
  if (options.empty()) options = absl::StrSplit(ReadFileIfExists(remembered).value_or(""), '\n', absl::SkipEmpty());
  Start("agent", options, {{"HARROW_JOIN_TOKEN", Client(*token).Call(request).join_token()}},
        [&] { return IsAgentOnline(*token).value_or(false); });
  ReplaceFile(remembered, absl::StrJoin(options, "\n"));
  Note(fmt::format("The local farm is up at {}, with its data in {}.", token->address, LocalFarmDirectory().string()));
  return true;
}

bool StopLocalFarm() {
  const File lock = LockLocalFarm();
  // The agent first, so that it can still report what it was running.
  const bool stopped_agent = Stop("agent");
  return Stop("coordinator") || stopped_agent;
}

}  // namespace harrow::cli

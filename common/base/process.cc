#include "common/base/process.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <system_error>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {
namespace {

std::vector<char*> NullTerminated(Names& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Fields are numbered as in proc(5). Empty if the process is gone.
std::string StatField(pid_t pid, size_t number) {
  try {
    const std::string stat = File::Open(fmt::format("/proc/{}/stat", pid), O_RDONLY).Read(1024);
    // The second field is the program's name, which may hold spaces and brackets.
    const auto fields = Split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    return number - 2 < fields.size() ? std::string(fields[number - 2]) : "";
  } catch (const std::system_error&) {
    return "";
  }
}

const std::string& BootId() {
  static const std::string kId(Trimmed(ReadFileIfExists("/proc/sys/kernel/random/boot_id").value_or("unknown")));
  return kId;
}

struct flock WholeFileLock() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

}  // namespace

pid_t Spawn(const ProcessSpec& command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, command.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, command.errors, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  Names arguments = command.arguments;
  Names variables;
  for (const auto& [name, value] : command.environment) variables.push_back(fmt::format("{}={}", name, value));
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments.at(0).c_str(), &actions, &attributes, NullTerminated(arguments).data(),
                                 NullTerminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw SpawnError(error, std::generic_category(), "cannot start " + arguments[0]);
  return pid;
}

Values CurrentEnvironment() {
  Values environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const size_t equals = assignment.find('=');
    if (equals != std::string_view::npos) {
      environment.emplace(assignment.substr(0, equals), assignment.substr(equals + 1));
    }
  }
  return environment;
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

File OpenProcess(pid_t pid) {
  // glibc 2.36's pidfd_open does not link from C++.
  return File(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

bool HasEnded(const File& process) { return AwaitReadable(process, absl::ZeroDuration()); }

void SignalProcess(const File& process, int signal) {
  syscall(SYS_pidfd_send_signal, process.descriptor(), signal, nullptr, 0);
}

bool AwaitReadable(const File& file, absl::Duration timeout) {
  pollfd request = {.fd = file.descriptor(), .events = POLLIN};
  const int64_t milliseconds = std::clamp<int64_t>(absl::ToInt64Milliseconds(timeout), 0, INT_MAX);
  return TEMP_FAILURE_RETRY(poll(&request, 1, static_cast<int>(milliseconds))) > 0;
}

ProcessIdentity ProcessIdentity::Of(pid_t pid) {
  constexpr size_t kStartTimeField = 22;
  return {.pid = pid, .birth = fmt::format("{}/{}", BootId(), StatField(pid, kStartTimeField))};
}

std::optional<ProcessIdentity> ProcessIdentity::Parse(std::string_view text) {
  const auto parts = Split(Trimmed(text), ' ');
  pid_t pid = 0;
  if (parts.size() != 2 || !absl::SimpleAtoi(std::string(parts[0]), &pid) || pid <= 1) return std::nullopt;
  return ProcessIdentity{.pid = pid, .birth = std::string(parts[1])};
}

std::string ProcessIdentity::ToString() const { return fmt::format("{} {}\n", pid, birth); }

bool ProcessIdentity::Exists() const { return !birth.ends_with('/') && Of(pid).birth == birth; }

pid_t ParentOf(pid_t pid) {
  constexpr size_t kParentField = 4;
  pid_t parent = 0;
  return absl::SimpleAtoi(StatField(pid, kParentField), &parent) ? parent : 0;
}

void RaiseOpenFileLimit() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 20));
  setrlimit(RLIMIT_NOFILE, &limit);
}

File CatchStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return File(signalfd(-1, &signals, SFD_CLOEXEC));
}

File LockDataDirectory(const fs::path& directory) {
  if (fs::create_directories(directory)) fs::permissions(directory, fs::perms::owner_all);
  File file = File::Open(directory / "lock", O_RDWR | O_CREAT, 0600);
  // A POSIX lock, because it can say which process holds it.
  struct flock lock = WholeFileLock();
  if (fcntl(file.descriptor(), F_SETLK, &lock) == 0) return file;
  if (errno != EACCES && errno != EAGAIN) ThrowErrno("lock", directory);
  fcntl(file.descriptor(), F_GETLK, &lock);
  throw FailedPrecondition("process {} is using {}; stop it, or give this one another --data", lock.l_pid,
                           directory.string());
}

std::optional<pid_t> DataDirectoryOwner(const fs::path& directory) {
  const std::optional<File> file = File::OpenIfExists(directory / "lock");
  struct flock lock = WholeFileLock();
  if (!file || fcntl(file->descriptor(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_pid;
}

}  // namespace harrow

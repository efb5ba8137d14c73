#include "common/supervision/launch.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/supervision/signal_block.h"

namespace harrow {
namespace {

std::vector<char*> PointersTo(Names& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

void RestoreDefaultSignals() {
  const struct sigaction standard = {};
  for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, &standard, nullptr);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

// A sandbox may forbid it, and the command can run without.
void MaximiseOomScore() {
  constexpr std::string_view kHighest = "1000";
  const int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  [[maybe_unused]] const ssize_t written = write(score, kHighest.data(), kHighest.size());
}

// Raw calls, because glibc's would apply to every thread of the parent, whose memory the child still shares.
bool BecomeUser(const Account& account) {
  return syscall(SYS_setgroups, account.groups.size(), account.groups.data()) == 0 &&
         syscall(SYS_setresgid, account.group, account.group, account.group) == 0 &&
         syscall(SYS_setresuid, account.user, account.user, account.user) == 0;
}

}  // namespace

Account Account::Named(const std::string& name) {
  const passwd* entry = getpwnam(name.c_str());
  if (entry == nullptr) throw InvalidInput("this host has no user {}; add one with useradd", Quoted(name));
  Account account = {.name = name, .home = entry->pw_dir, .user = entry->pw_uid, .group = entry->pw_gid};
  int count = 0;
  while (getgrouplist(name.c_str(), account.group, account.groups.data(), &count) < 0) account.groups.resize(count);
  account.groups.resize(count);
  return account;
}

Launch::Launch(ProcessSpec command, LaunchOptions options) : command_(std::move(command)), options_(options) {
  if (command_.arguments.empty()) throw InvalidInput("the command is empty");
  for (const auto& [name, value] : command_.environment) variables_.push_back(fmt::format("{}={}", name, value));
  argument_pointers_ = PointersTo(command_.arguments);
  variable_pointers_ = PointersTo(variables_);
}

// vfork(2) copies no page tables, and lets the child leave its errno in our memory.
// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork, bugprone-unsafe-functions)
Launch::Result Launch::Start(int cgroup) const noexcept {
  volatile int error = 0;
  volatile Step step = Step::kSetUp;
  const SignalBlock block;
  const pid_t pid = vfork();
  if (pid == 0) {
    step = BecomeCommand(cgroup);
    error = errno;
    _exit(127);
  }
  if (pid < 0) return {.error = errno};
  if (error != 0) waitpid(pid, nullptr, 0);
  return {.pid = pid, .error = error, .step = step};
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork, bugprone-unsafe-functions)

Launch::Step Launch::BecomeCommand(int cgroup) const noexcept {
  if (cgroup >= 0 && write(cgroup, "0", 1) != 1) return Step::kJoinCgroup;
  if (setsid() < 0 || dup2(command_.output, STDOUT_FILENO) < 0 || dup2(command_.errors, STDERR_FILENO) < 0) {
    return Step::kSetUp;
  }
  const int nothing = open("/dev/null", O_RDONLY);
  if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0) return Step::kSetUp;
  if (options_.is_first_oom_victim) MaximiseOomScore();
  if (options_.sandbox != nullptr && !options_.sandbox->Enter()) return Step::kConfine;
  closefrom(STDERR_FILENO + 1);
  if (options_.account != nullptr && !BecomeUser(*options_.account)) return Step::kChangeUser;
  if (chdir(command_.directory.c_str()) != 0) return Step::kEnterDirectory;
  RestoreDefaultSignals();
  execvpe(command_.arguments[0].c_str(), argument_pointers_.data(), variable_pointers_.data());
  return Step::kExecute;
}

void Launch::CloseDescriptorsExcept(int kept) const noexcept {
  std::array<int, 3 + Sandbox::kDescriptors> spared = {kept, command_.output, command_.errors};
  if (options_.sandbox != nullptr) std::ranges::copy(options_.sandbox->descriptors(), spared.begin() + 3);
  std::ranges::sort(spared);
  int first = STDERR_FILENO + 1;
  for (const int descriptor : spared) {
    if (first < descriptor) close_range(first, descriptor - 1, 0);
    first = std::max(first, descriptor + 1);
  }
  closefrom(first);
}

pid_t Launch::Check(const Result& result) const {
  if (result.error == 0) return result.pid;
  const std::error_code code(result.error, std::generic_category());
  if (result.step == Step::kExecute) throw SpawnError(code, "cannot start " + command_.arguments[0]);
  constexpr std::array kActions = {"join its cgroup", "be started", "be confined", "change its user",
                                   "enter its directory"};
  throw std::system_error(code, fmt::format("the process cannot {}", kActions.at(static_cast<size_t>(result.step))));
}

bool Launch::Succeeds() const {
  int status = -1;
  waitpid(Check(Start(-1)), &status, 0);
  return status == 0;
}

}  // namespace harrow

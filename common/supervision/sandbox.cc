#include "common/supervision/sandbox.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <string_view>
#include <utility>

#include "common/supervision/landlock.h"
#include "common/supervision/signal_block.h"

namespace harrow {
namespace {

bool IsWithinAny(const fs::path& path, const std::vector<fs::path>& folders) {
  return std::ranges::any_of(folders, [&](const fs::path& folder) { return IsWithin(path, folder); });
}

// Those that exist, and lie in no other.
std::vector<fs::path> Outermost(std::vector<fs::path> paths) {
  std::ranges::sort(paths);
  std::vector<fs::path> outermost;
  for (fs::path& path : paths) {
    if (!IsWithinAny(path, outermost) && access(path.c_str(), F_OK) == 0) outermost.push_back(std::move(path));
  }
  return outermost;
}

// A user namespace may not lift the restrictions that a mount has, so they must be repeated.
uint64_t ReadOnlyFlagsFor(const fs::path& folder) {
  struct statvfs disk = {};
  if (statvfs(folder.c_str(), &disk) != 0) ThrowErrno("examine", folder);
  return MS_REMOUNT | MS_BIND | MS_RDONLY | (disk.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC));
}

bool WriteProcFile(const char* path, std::string_view text) {
  const int file = open(path, O_WRONLY | O_CLOEXEC);
  return file >= 0 && write(file, text.data(), text.size()) >= 0;
}

// In one that it made for itself, root would know no other user, so it could neither read their files nor unpack an
// archive. Only a process outside the namespace may map them all.
File NamespaceOfAllUsers() {
  alignas(std::max_align_t) std::array<char, 16384> stack = {};
  const SignalBlock block;
  const pid_t child = clone([](void*) { return pause(); }, stack.data() + stack.size(),
                            CLONE_NEWUSER | CLONE_VM | CLONE_FILES | SIGCHLD, nullptr);
  if (child < 0) ThrowErrno("create", "a user namespace");
  const absl::Cleanup end = [&] {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  };
  const fs::path process = fmt::format("/proc/{}", child);
  for (const char* map : {"uid_map", "gid_map"}) File::Open(process / map, O_WRONLY).Write("0 0 4294967295");
  return File::Open(process / "ns/user", O_RDONLY);
}

// With any of these, root could undo the mounts, or read files or memory by another way.
bool DropCapabilities() {
  constexpr std::array kDangerous = {CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_SYS_MODULE,
                                     CAP_SYS_RAWIO, CAP_BPF,        CAP_PERFMON};
  prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
  return geteuid() != 0 || std::ranges::all_of(kDangerous, [](int capability) {
           return prctl(PR_CAPBSET_READ, capability) <= 0 || prctl(PR_CAPBSET_DROP, capability) == 0;
         });
}

}  // namespace

Sandbox::Sandbox(Method method, View view)
    : method_(method),
      view_(std::move(view)),
      user_map_(fmt::format("{0} {0} 1", geteuid())),
      group_map_(fmt::format("{0} {0} 1", getegid())) {
  view_.hidden = Outermost(std::move(view_.hidden));
  std::erase_if(view_.writable,
                [&](const fs::path& folder) { return !IsWithinAny(folder.parent_path(), view_.hidden); });
  view_.writable = Outermost(std::move(view_.writable));
  if (method_ == Method::kLandlock) {
    ruleset_ = landlock::AllowAllBut(view_.hidden);
    for (const fs::path& folder : view_.writable) landlock::AllowWriting(ruleset_, folder);
    for (const fs::path& folder : view_.readable) landlock::AllowReading(ruleset_, folder);
    return;
  }
  if (method_ == Method::kMountNamespace) ruleset_ = landlock::AllowAllFiles();
  if (method_ == Method::kUserNamespace && geteuid() == 0) user_namespace_ = NamespaceOfAllUsers();
  for (const fs::path& hidden : view_.hidden) covers_.push_back(CoverOf(hidden));
}

Sandbox::Cover Sandbox::CoverOf(const fs::path& hidden) const {
  Cover cover = {.path = hidden, .is_folder = fs::is_directory(hidden)};
  const auto reveal = [&](const fs::path& shown, uint64_t remount_flags) {
    if (!IsWithin(shown, hidden)) return;
    const fs::path source = shown.lexically_relative(hidden);
    fs::path mount_point = hidden;
    for (const fs::path& name : source) {
      mount_point /= name;
      if (std::ranges::count(cover.mount_points, mount_point.native()) == 0) cover.mount_points.push_back(mount_point);
    }
    cover.binds.push_back({.source = source, .target = shown, .remount_flags = remount_flags});
  };
  for (const fs::path& folder : view_.writable) reveal(folder, 0);
  for (const fs::path& folder : view_.readable) reveal(folder, ReadOnlyFlagsFor(folder));
  return cover;
}

bool Sandbox::Enter() const noexcept {
  if (method_ != Method::kLandlock && !(EnterNamespaces() && std::ranges::all_of(covers_, Mount))) return false;
  return DropCapabilities() && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         (!ruleset_ || landlock::Enforce(ruleset_));
}

bool Sandbox::EnterNamespaces() const noexcept {
  // Mounts must not spread to the host, but the host's must still arrive, as an automounter's do.
  if (method_ == Method::kMountNamespace) {
    return unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
  }
  if (user_namespace_) return setns(user_namespace_.descriptor(), CLONE_NEWUSER) == 0 && unshare(CLONE_NEWNS) == 0;
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && WriteProcFile("/proc/self/setgroups", "deny") &&
         WriteProcFile("/proc/self/uid_map", user_map_) && WriteProcFile("/proc/self/gid_map", group_map_);
}

bool Sandbox::Mount(const Cover& cover) noexcept {
  const char* path = cover.path.c_str();
  if (!cover.is_folder) return mount("/dev/null", path, nullptr, MS_BIND, nullptr) == 0;
  // The working directory stays beneath the new mount, so relative paths still lead to the real folders.
  if (!cover.binds.empty() && chdir(path) != 0) return false;
  if (mount("harrow", path, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=64k") != 0) return false;
  const auto make = [](const std::string& folder) { return mkdir(folder.c_str(), 0755) == 0; };
  return std::ranges::all_of(cover.mount_points, make) && std::ranges::all_of(cover.binds, [](const Bind& bind) {
           const char* target = bind.target.c_str();
           return mount(bind.source.c_str(), target, nullptr, MS_BIND | MS_REC, nullptr) == 0 &&
                  (bind.remount_flags == 0 || mount(nullptr, target, nullptr, bind.remount_flags, nullptr) == 0);
         });
}

bool Sandbox::Hides(const fs::path& real_path) const {
  return IsWithin(real_path, "/proc") ||
         (IsWithinAny(real_path, view_.hidden) && !IsWithinAny(real_path, view_.writable) &&
          !IsWithinAny(real_path, view_.readable));
}

}  // namespace harrow

#include "common/supervision/mount_namespace.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <string_view>
#include <system_error>

#include "common/supervision/signal_block.h"

namespace harrow {
namespace {

constexpr uint64_t kCoverFlags = MS_NOSUID | MS_NODEV;
constexpr uint64_t kMakeReadOnly = MS_REMOUNT | MS_BIND | MS_RDONLY;

// Runs `work` in a process that shares our memory and descriptors, and `meanwhile` here. Then it ends the process.
template <typename Work, typename Meanwhile>
void WithHelper(int flags, Work work, const Meanwhile& meanwhile) {
  constexpr size_t kStackBytes = 65536;
  alignas(std::max_align_t) std::array<char, kStackBytes> stack = {};
  const SignalBlock block;
  const auto start = [](void* argument) { return (*static_cast<Work*>(argument))(); };
  const pid_t helper = clone(start, stack.data() + stack.size(), flags | CLONE_VM | CLONE_FILES | SIGCHLD, &work);
  if (helper < 0) ThrowErrno("create", "a namespace");
  const absl::Cleanup end = [&] {
    kill(helper, SIGKILL);
    waitpid(helper, nullptr, 0);
  };
  meanwhile(helper);
}

// In one that it made for itself, root would know no other user, so it could neither read their files nor unpack an
// archive. Only a process outside the namespace may map them all.
File NamespaceOfAllUsers() {
  File users;
  const auto idle = [] { return pause(); };
  WithHelper(CLONE_NEWUSER, idle, [&](pid_t helper) {
    const fs::path process = fmt::format("/proc/{}", helper);
    for (const char* map : {"uid_map", "gid_map"}) File::Open(process / map, O_WRONLY).Write("0 0 4294967295");
    users = File::Open(process / "ns/user", O_RDONLY);
  });
  return users;
}

// A user namespace may not lift the restrictions that a mount has, so they must be repeated.
uint64_t ReadOnlyFlagsFor(const fs::path& folder) {
  struct statvfs disk = {};
  if (statvfs(folder.c_str(), &disk) != 0) ThrowErrno("examine", folder);
  return kMakeReadOnly | (disk.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC));
}

bool OpenAs(File& file, const char* path, int flags) {
  file = File(open(path, flags | O_CLOEXEC));
  return static_cast<bool>(file);
}

bool WriteProcFile(const char* path, std::string_view text) {
  File file;
  return OpenAs(file, path, O_WRONLY) && write(file.descriptor(), text.data(), text.size()) >= 0;
}

}  // namespace

MountNamespace::MountNamespace(const FileView& view, bool in_user_namespace)
    : in_user_namespace_(in_user_namespace),
      user_map_(fmt::format("{0} {0} 1", geteuid())),
      group_map_(fmt::format("{0} {0} 1", getegid())) {
  for (const FileView::Entry& entry : view.entries()) {
    if (entry.access != FileView::Access::kHidden) continue;
    pins_.push_back(File::Open(entry.path, O_PATH));
    covers_.push_back(CoverOf(entry, view));
  }
  if (in_user_namespace && geteuid() == 0) users_ = NamespaceOfAllUsers();
  // EINTR remains if the helper is killed.
  int error = EINTR;
  WithHelper(CLONE_VFORK, [&] { return error = Make() ? 0 : errno; }, [](pid_t) {});
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot create a mount namespace");
}

MountNamespace::Cover MountNamespace::CoverOf(const FileView::Entry& hidden, const FileView& view) {
  Cover cover = {.path = hidden.path, .is_folder = hidden.is_folder};
  for (const FileView::Entry& shown : view.entries()) {
    if (shown.access == FileView::Access::kHidden || !IsWithin(shown.path, hidden.path)) continue;
    const fs::path source = shown.path.lexically_relative(hidden.path);
    fs::path mount_point = hidden.path;
    for (const fs::path& name : source) {
      mount_point /= name;
      if (std::ranges::count(cover.mount_points, mount_point.native()) == 0) cover.mount_points.push_back(mount_point);
    }
    const uint64_t flags = shown.access == FileView::Access::kReadable ? ReadOnlyFlagsFor(shown.path) : 0;
    cover.binds.push_back({.source = source, .target = shown.path, .remount_flags = flags});
  }
  return cover;
}

bool MountNamespace::Make() noexcept {
  return Unshare() && std::ranges::all_of(covers_, Mount) && OpenAs(mounts_, "/proc/self/ns/mnt", O_RDONLY) &&
         OpenAs(root_, "/", O_PATH);
}

bool MountNamespace::Unshare() noexcept {
  // Mounts must not spread to the host, but the host's must still arrive, as an automounter's do.
  if (!in_user_namespace_) {
    return unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
  }
  if (users_) return setns(users_.descriptor(), CLONE_NEWUSER) == 0 && unshare(CLONE_NEWNS) == 0;
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && WriteProcFile("/proc/self/setgroups", "deny") &&
         WriteProcFile("/proc/self/uid_map", user_map_) && WriteProcFile("/proc/self/gid_map", group_map_) &&
         OpenAs(users_, "/proc/self/ns/user", O_RDONLY);
}

bool MountNamespace::Mount(Cover& cover) noexcept {
  const char* path = cover.path.c_str();
  if (!cover.is_folder) return mount("/dev/null", path, nullptr, MS_BIND, nullptr) == 0;
  if (cover.binds.empty()) return mount("harrow", path, "tmpfs", kCoverFlags | MS_RDONLY, "mode=755") == 0;
  const auto make = [](const std::string& folder) { return mkdir(folder.c_str(), 0755) == 0; };
  const auto bind = [](const Bind& one) {
    const char* target = one.target.c_str();
    return mount(one.source.c_str(), target, nullptr, MS_BIND | MS_REC, nullptr) == 0 &&
           (one.remount_flags == 0 || mount(nullptr, target, nullptr, one.remount_flags, nullptr) == 0);
  };
  // The working directory stays beneath the new mounts, so relative paths still lead to the real folders. The
  // cover is bound onto itself, so that `cover.folder` stays writable beneath the read-only mount.
  return chdir(path) == 0 && mount("harrow", path, "tmpfs", kCoverFlags, "mode=755") == 0 &&
         OpenAs(cover.folder, path, O_PATH) && std::ranges::all_of(cover.mount_points, make) &&
         mount(path, path, nullptr, MS_BIND, nullptr) == 0 &&
         mount(nullptr, path, nullptr, kMakeReadOnly | kCoverFlags, nullptr) == 0 &&
         std::ranges::all_of(cover.binds, bind);
}

// A mount point can be renamed from outside its namespace, and takes the mount along.
bool MountNamespace::Rename(const fs::path& from, const fs::path& to) const {
  return std::ranges::any_of(covers_, [&](const Cover& cover) {
    if (!from.native().starts_with(cover.path + '/')) return false;
    const auto relative = [&](const fs::path& path) { return path.native().substr(cover.path.size() + 1); };
    const int folder = cover.folder.descriptor();
    return renameat(folder, relative(from).c_str(), folder, relative(to).c_str()) == 0;
  });
}

bool MountNamespace::Enter() const noexcept {
  return (!users_ || setns(users_.descriptor(), CLONE_NEWUSER) == 0) && setns(mounts_.descriptor(), CLONE_NEWNS) == 0 &&
         fchdir(root_.descriptor()) == 0 && chroot(".") == 0;
}

}  // namespace harrow

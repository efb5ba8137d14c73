#include "common/supervision/sandbox.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "common/supervision/landlock.h"

namespace harrow {
namespace {

constexpr std::chrono::seconds kFileTimeResolution(1);

// With any of these, root could undo the mounts, or read files or memory by another way.
bool DropCapabilities() {
  constexpr std::array kDangerous = {CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_SYS_MODULE,
                                     CAP_SYS_RAWIO, CAP_BPF,        CAP_PERFMON};
  prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
  return geteuid() != 0 || std::ranges::all_of(kDangerous, [](int capability) {
           return prctl(PR_CAPBSET_DROP, capability) == 0 || prctl(PR_CAPBSET_READ, capability) <= 0;
         });
}

}  // namespace

Sandbox::Sandbox(Method method, FileView view)
    : view_(std::move(view)), host_mounts_(File::Open("/proc/self/mountinfo", O_RDONLY)) {
  using enum FileView::Access;
  if (method == Method::kLandlock) {
    ruleset_ = landlock::AllowAllBut(view_.PathsWith(kHidden), listed_);
    for (const fs::path& folder : view_.PathsWith(kWritable)) landlock::AllowWriting(ruleset_, folder);
    for (const fs::path& folder : view_.PathsWith(kReadable)) landlock::AllowReading(ruleset_, folder);
    return;
  }
  if (method == Method::kMountNamespace) ruleset_ = landlock::AllowAllFiles();
  mounts_.emplace(view_, method == Method::kUserNamespace);
}

bool Sandbox::Adopt(const FileView& view) {
  const auto follow = [&](const FileView::Entry& old, const FileView::Entry& now) {
    // Landlock goes by inodes, and not by names.
    return !mounts_ || old.path.native() == now.path.native() || mounts_->Rename(old.path, now.path);
  };
  if (!view_.HasSameFilesAs(view) || !IsCurrent()) return false;
  if (!std::ranges::equal(view_.entries(), view.entries(), follow)) return false;
  view_ = view;
  return true;
}

bool Sandbox::IsCurrent() const {
  pollfd change = {.fd = host_mounts_.descriptor(), .events = POLLPRI};
  return poll(&change, 1, 0) == 0 && std::ranges::all_of(listed_, [&](const fs::path& folder) {
           std::error_code failure;
           const fs::file_time_type changed_at = fs::last_write_time(folder, failure);
           return !failure && changed_at < made_at_ - kFileTimeResolution;
         });
}

bool Sandbox::Enter() const noexcept {
  return (!mounts_ || mounts_->Enter()) && DropCapabilities() && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         (!ruleset_ || landlock::Enforce(ruleset_));
}

std::array<int, Sandbox::kDescriptors> Sandbox::descriptors() const noexcept {
  const auto [users, mounts, root] = mounts_ ? mounts_->descriptors() : std::array{-1, -1, -1};
  return {ruleset_.descriptor(), users, mounts, root};
}

}  // namespace harrow

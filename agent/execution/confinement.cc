#include "agent/execution/confinement.h"

#include <fmt/core.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <utility>

#include "common/base/error.h"
#include "common/base/process.h"

namespace harrow::agent {
namespace {

// Each holds about eight descriptors.
constexpr size_t kMaxSpareSandboxes = 64;

struct SandboxChoice {
  Sandbox::Method method;
  Confinement::Kind kind;
  const char* name;
};

// Those that change the least for a task come first.
constexpr std::array<SandboxChoice, 3> kSandboxChoices = {{
    {Sandbox::Method::kMountNamespace, Confinement::Kind::kNamespaces, "a mount namespace"},
    {Sandbox::Method::kUserNamespace, Confinement::Kind::kNamespaces, "a user namespace"},
    {Sandbox::Method::kLandlock, Confinement::Kind::kLandlock, "Landlock"},
}};

// Why the method does not work, or "". Kernels, seccomp filters and security modules each refuse at another step.
std::string TrySandbox(Sandbox::Method method, const Account* user) try {
  const Sandbox sandbox(method, FileView({fs::canonical("/var")}));
  const Launch launch({.arguments = {"/bin/sh", "-c", ":"}, .output = STDERR_FILENO, .errors = STDERR_FILENO},
                      {.account = user, .sandbox = &sandbox});
  return launch.Succeeds() ? "" : "a shell fails in it";
} catch (const std::system_error& failure) {
  return failure.code().message();
}

bool IsFarmData(const fs::path& folder) { return access((folder / "authority.pem").c_str(), F_OK) == 0; }

}  // namespace

Confinement::Confinement(Kind kind, const Account* user) : description_("nothing (--confinement none)") {
  if (kind == Kind::kNone) return;
  Names failures;
  for (const SandboxChoice& choice : kSandboxChoices) {
    if (kind != Kind::kAuto && kind != choice.kind) continue;
    if (choice.method == Sandbox::Method::kMountNamespace && geteuid() != 0) continue;
    const std::string failure = TrySandbox(choice.method, user);
    if (failure.empty()) {
      method_ = choice.method;
      description_ = choice.name;
      return;
    }
    failures.push_back(fmt::format("{}: {}", choice.name, failure));
  }
  description_ =
      fmt::format("{} ({})", user == nullptr ? "nothing" : "their own user alone", fmt::join(failures, "; "));
  if (user != nullptr) return;
  obstacle_ = fmt::format(
      "tasks cannot be confined here ({}); allow user namespaces or Landlock, start the agent as root with --task-user "
      "NAME, or let tasks read its credential with --confinement none (for `harrow up`, HARROW_CONFINEMENT=none)",
      fmt::join(failures, "; "));
}

void Confinement::Hide(const fs::path& path) {
  std::error_code unreachable;
  fs::path real = fs::weakly_canonical(path, unreachable);
  const std::lock_guard lock(mutex_);
  if (!unreachable && std::ranges::count(hidden_, real) == 0) hidden_.push_back(std::move(real));
}

void Confinement::HideIfFarmData(const fs::path& folder) {
  const std::lock_guard lock(mutex_);
  coordinator_folders_.insert(folder);
}

void Confinement::HideNewFarmData() {
  const std::lock_guard lock(mutex_);
  std::erase_if(coordinator_folders_, [&](const fs::path& folder) {
    std::error_code unreachable;
    const fs::directory_iterator entries(folder, unreachable);
    if (!IsFarmData(folder) && std::none_of(begin(entries), end(entries), IsFarmData)) return false;
    hidden_.push_back(fs::canonical(folder));
    return true;
  });
}

fs::path Confinement::HomeForTasks(const fs::path& data) const {
  fs::path own = Variable("HOME");
  std::error_code ignored;
  if (!own.empty() && !Freezes(fs::canonical(own, ignored))) return own;
  fs::path home = data / "home";
  fs::create_directories(home);
  if (fs::equivalent(own, data, ignored)) return home;
  for (const fs::directory_entry& entry : fs::directory_iterator(own, ignored)) {
    fs::create_symlink(entry.path(), home / entry.path().filename(), ignored);
  }
  return home;
}

bool Confinement::Freezes(const fs::path& folder) const {
  const std::lock_guard lock(mutex_);
  return method_ && std::ranges::any_of(hidden_, [&](const fs::path& hidden) {
           return hidden == folder ||
                  (method_ == Sandbox::Method::kLandlock && IsWithin(hidden, folder) && fs::exists(hidden));
         });
}

std::optional<Sandbox> Confinement::SandboxFor(JobId job, std::vector<fs::path> writable,
                                               std::vector<fs::path> readable) {
  if (!obstacle_.empty()) throw FailedPrecondition("{}", obstacle_);
  if (!method_) return std::nullopt;
  std::unique_lock lock(mutex_);
  std::vector<fs::path> hidden = hidden_;
  lock.unlock();
  FileView view(std::move(hidden), std::move(writable), std::move(readable));
  if (std::optional<Sandbox> spare = TakeSpare(job, view); spare && spare->Adopt(view)) return spare;
  return Sandbox(*method_, std::move(view));
}

std::optional<Sandbox> Confinement::TakeSpare(JobId job, const FileView& view) {
  const std::lock_guard lock(mutex_);
  const auto [first, last] = spares_.equal_range(job);
  const auto found = std::find_if(first, last, [&](const auto& one) { return one.second.view().HasSameFilesAs(view); });
  return found == last ? std::nullopt : std::optional(std::move(spares_.extract(found).mapped()));
}

void Confinement::KeepSpare(JobId job, Sandbox sandbox) {
  const std::lock_guard lock(mutex_);
  if (spares_.size() < kMaxSpareSandboxes) spares_.emplace(job, std::move(sandbox));
}

void Confinement::DropSpares() {
  // The kernel takes a while over each, so they go after the lock.
  std::multimap<JobId, Sandbox> dropped;
  const std::lock_guard lock(mutex_);
  dropped.swap(spares_);
}

}  // namespace harrow::agent

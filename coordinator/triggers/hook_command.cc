#include "coordinator/triggers/hook_command.h"

#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/supervision/keeper_tree.h"
#include "common/supervision/masker.h"
#include "common/supervision/recovery.h"
#include "common/supervision/supervisor.h"
#include "coordinator/triggers/hook_rules.h"

namespace harrow::triggers {
namespace {

// Between SIGTERM and SIGKILL.
constexpr absl::Duration kGracePeriod = absl::Seconds(5);
constexpr size_t kKeptOutputBytes = 4000;

// The end of a command's output, with `***` for secrets.
class MaskedTail {
 public:
  explicit MaskedTail(const Names& secrets) : masker_(WithoutPadding(secrets)) {}

  void Append(std::string_view chunk) { Keep(masker_.Feed(chunk)); }

  std::string Finish() {
    Keep(masker_.Flush());
    return ValidUtf8(Trimmed((was_cut_ ? "…" : "") + tail_));
  }

 private:
  // A shell's `echo $KEY` drops the padding.
  static Names WithoutPadding(Names secrets) {
    for (std::string& secret : secrets) secret = std::string(Trimmed(secret));
    return secrets;
  }

  void Keep(std::string_view masked) {
    tail_ += masked;
    if (tail_.size() <= kKeptOutputBytes) return;
    tail_.erase(0, tail_.size() - kKeptOutputBytes);
    was_cut_ = true;
  }

  Masker masker_;
  std::string tail_;
  bool was_cut_ = false;
};

HookEnding EndingOf(const Exit& exit, absl::Duration timeout) {
  if (exit.cause == Exit::Cause::kStopped) return {.message = "interrupted, as the coordinator was stopping"};
  if (exit.cause == Exit::Cause::kTimedOut) return {.message = "timed out after " + HumanDuration(timeout)};
  if (exit.cause == Exit::Cause::kSignalled) return {.message = fmt::format("killed by signal {}", exit.code)};
  return {.has_passed = exit.code == 0, .message = fmt::format("exit code {}", exit.code)};
}

}  // namespace

Values HookEnvironment(const store::JobRecord& job, const store::HookCallRecord& call,
                       const std::string& dashboard_url) {
  Values environment = CurrentEnvironment();
  std::erase_if(environment, [](const auto& variable) { return variable.first.starts_with("HARROW_"); });
  environment["PATH"] = HookSearchPath();
  environment["HARROW_JOB"] = std::to_string(job.id);
  environment["HARROW_JOB_NAME"] = job.plan.name();
  environment["HARROW_JOB_STATE"] = Word(StateAt(call.event, job));
  environment["HARROW_JOB_URL"] = fmt::format("{}#/jobs/{}", dashboard_url, job.id);
  environment["HARROW_HOOK_EVENT"] = Word(call.event);
  environment["HARROW_HOOK_TRY"] = std::to_string(call.tries);
  return environment;
}

HookEnding RunHook(const HookTry& hook, const fs::path& folder, const StopFlag& stop) {
  HookEnding ending;
  MaskedTail tail(hook.secrets);
  try {
    const ProcessSpec command = {
        .arguments = hook.command, .environment = hook.environment, .directory = folder / "work"};
    fs::create_directories(command.directory);
    KeeperTree tree;
    const Supervision supervision = {
        .limits = {.timeout = hook.timeout},
        .grace_period = kGracePeriod,
        .stop = stop,
        .record = [&](const std::string& record) { ReplaceFile(folder / "tree", record, Survives::kProcessCrash); },
        .on_output = [&](std::string_view output) { tail.Append(output); }};
    ending = EndingOf(Supervise(command, tree, supervision), hook.timeout);
  } catch (const std::system_error& failure) {
    ending.message = ValidUtf8(failure.what());
  }
  if (const std::string output = tail.Finish(); !output.empty()) ending.message += '\n' + output;
  if (!RemoveTree(folder)) log::Warning("cannot remove {}", folder.string());
  return ending;
}

void KillLeftovers(const fs::path& folder) {
  if (const auto tree = RecoverTree(ReadFileIfExists(folder / "tree").value_or(""))) {
    tree->Kill(KillTimeout(kGracePeriod));
  }
}

}  // namespace harrow::triggers

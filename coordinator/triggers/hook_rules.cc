#include "coordinator/triggers/hook_rules.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/store/access/secrets.h"
#include "coordinator/store/access/tokens.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/triggers/bisections.h"

namespace harrow::triggers {
namespace {

constexpr absl::Duration kLongestHookTimeout = absl::Hours(24);

void CheckHookProgram(const std::string& program) {
  const auto can_run = [](const fs::path& path) {
    return path.is_absolute() && access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path);
  };
  if (program.find('/') != std::string::npos) {
    if (can_run(program)) return;
    throw InvalidInput(
        "{} is not the absolute path of a program on the coordinator's host; put it there, and make it "
        "executable for the coordinator's user",
        Quoted(program));
  }
  const std::string folders = HookSearchPath();
  if (std::ranges::none_of(Split(folders, ':'), [&](auto folder) { return can_run(fs::path(folder) / program); })) {
    throw InvalidInput(
        "there is no program {} on the coordinator's PATH; give its absolute path on that host, and each "
        "argument as a word of its own",
        Quoted(program));
  }
}

}  // namespace

void CheckHook(const v1::Hook& hook) {
  CheckName("a hook", hook.name());
  if (Trimmed(hook.job_name()).empty()) throw InvalidInput("a hook needs the name of the jobs that it runs for");
  for (const std::string& name : hook.submitters()) CheckName("a token", name);
  for (const std::string& name : hook.secrets()) CheckSecretName(name);
  for (const int state : hook.states()) {
    if (!v1::State_IsValid(state) || (state != v1::STATE_QUEUED && !IsFinal(static_cast<v1::State>(state)))) {
      throw InvalidInput(
          "a hook runs when a job is queued or ends, so its states are queued, passed, failed, incomplete or "
          "cancelled");
    }
  }
  if (const absl::Duration timeout = FromProto(hook.timeout());
      timeout <= absl::ZeroDuration() || timeout > kLongestHookTimeout) {
    throw InvalidInput("a hook's timeout is more than nothing and at most 24h");
  }
  if (hook.command().empty()) throw InvalidInput("a hook needs a command; give it last, after `--`");
  for (const std::string& argument : hook.command()) {
    if (argument.find('\0') != std::string::npos) throw InvalidInput("a hook's command cannot hold a NUL character");
  }
  CheckHookProgram(hook.command(0));
}

Names DoubtsAboutHook(store::Database& db, const v1::Hook& hook) {
  Names doubts;
  if (std::ranges::none_of(store::JobNames(db), [&](const std::string& name) { return IsForName(hook, name); })) {
    doubts.push_back(fmt::format("no job so far is named {}", Quoted(hook.job_name())));
  }
  const std::vector<store::TokenRecord> tokens = store::UserTokens(db);
  for (const std::string& name : hook.submitters()) {
    if (std::ranges::count(tokens, name, &store::TokenRecord::name) > 0) continue;
    doubts.push_back(
        fmt::format("there is no token {0}; make it with `harrow token create {0} --role submitter`", name));
  }
  for (const std::string& name : hook.secrets()) {
    if (store::FindSecret(db, name)) continue;
    doubts.push_back(fmt::format("secret {0} is not set; set it with `harrow secret set {0}`", name));
  }
  return doubts;
}

bool IsForName(const v1::Hook& hook, const std::string& job_name) {
  return hook.job_name() == job_name || fnmatch(hook.job_name().c_str(), job_name.c_str(), 0) == 0;
}

v1::State StateAt(v1::HookEvent event, const store::JobRecord& job) {
  return event == v1::HOOK_EVENT_QUEUED ? v1::STATE_QUEUED : job.state;
}

std::optional<std::string> ObjectionOfHook(store::Database& db, const v1::Hook& hook, const store::JobRecord& job,
                                           v1::HookEvent event) {
  if (!IsForName(hook, job.plan.name())) return "it has another name";
  if (job.plan.is_trial()) return "it is a trial";
  if (job.plan.is_partial()) return "it repeats only part of a job";
  if (job.plan.is_imported()) return "it was imported";
  if (const v1::State state = StateAt(event, job); std::ranges::count(hook.states(), state) == 0) {
    return fmt::format("its state, {}, is not among the hook's --on", Word(state));
  }
  const auto is_trusted = [&](const std::string& token, v1::Role role) {
    return role == v1::ROLE_ADMIN || std::ranges::count(hook.submitters(), token) > 0;
  };
  const auto bisection = event == v1::HOOK_EVENT_BISECTED ? store::FindBisection(db, job.id) : std::nullopt;
  if (bisection && !is_trusted(bisection->progress.started_by(), bisection->progress.role())) {
    return fmt::format("it was bisected by {}, which is neither an admin nor among the hook's --submitter",
                       bisection->progress.started_by());
  }
  // A rerun runs what the first submitter chose, at a time that the last one chose. So each must be trusted.
  for (std::optional<JobId> id = job.id; id;) {
    const store::JobRecord origin = store::LoadJob(db, *id);
    if (!is_trusted(origin.submitted_by, origin.submitter_role)) {
      return fmt::format("it {} submitted by {}, which is neither an admin nor among the hook's --submitter",
                         origin.id == job.id ? "was" : fmt::format("repeats job {},", origin.id), origin.submitted_by);
    }
    id = origin.rerun_of;
  }
  return std::nullopt;
}

std::string HookSearchPath() {
  const std::string inherited = Variable("PATH");
  return fmt::format("{}:{}", fs::read_symlink("/proc/self/exe").parent_path().string(),
                     inherited.empty() ? "/usr/local/bin:/usr/bin:/bin" : inherited);
}

}  // namespace harrow::triggers

#include "coordinator/farm/hooks.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/farm/live.h"
#include "coordinator/store/hooks.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/secrets.h"
#include "coordinator/store/tokens.h"

namespace harrow::farm {
namespace {

constexpr absl::Duration kDefaultHookTimeout = absl::Minutes(10);
constexpr absl::Duration kLongestHookBackOff = absl::Minutes(15);
// A call is given up once it is past both, so that a day in which the coordinator was down does not use up its tries.
constexpr absl::Duration kHookPatience = absl::Hours(24);
constexpr int kMinHookTries = 20;
constexpr int kListedHookCalls = 5;

// The `harrow` beside this program comes first, since it is of the same version.
std::string HookSearchPath() {
  const std::string inherited = Variable("PATH");
  return fmt::format("{}:{}", fs::read_symlink("/proc/self/exe").parent_path().string(),
                     inherited.empty() ? "/usr/local/bin:/usr/bin:/bin" : inherited);
}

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

void CheckHook(const v1::Hook& hook) {
  CheckName("a hook", hook.name());
  if (Trimmed(hook.job_name()).empty()) throw InvalidInput("a hook needs the name of the jobs that it runs for");
  for (const std::string& name : hook.submitters()) CheckName("a token", name);
  for (const std::string& name : hook.secrets()) CheckSecretName(name);
  for (const int state : hook.states()) {
    if (!v1::State_IsValid(state) || !IsFinal(static_cast<v1::State>(state))) {
      throw InvalidInput("a hook runs when a job ends, so its states are passed, failed, incomplete or cancelled");
    }
  }
  if (const absl::Duration timeout = FromProto(hook.timeout());
      timeout <= absl::ZeroDuration() || timeout > kHookPatience) {
    throw InvalidInput("a hook's timeout is more than nothing and at most 24h");
  }
  if (hook.command().empty()) throw InvalidInput("a hook needs a command; give it last, after `--`");
  for (const std::string& argument : hook.command()) {
    if (argument.find('\0') != std::string::npos) throw InvalidInput("a hook's command cannot hold a NUL character");
  }
  CheckHookProgram(hook.command(0));
}

// Names that may be slips, or may be of things still to come.
Names DoubtsAboutHook(store::Database& db, const v1::Hook& hook) {
  Names doubts;
  if (store::JobsBefore(db, std::numeric_limits<JobId>::max(), hook.job_name(), {}, 1).empty()) {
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

// Why the hook does not run for a job that has ended, if it does not.
std::optional<std::string> ObjectionOfHook(store::Database& db, const v1::Hook& hook, const store::JobRecord& job) {
  if (job.plan.name() != hook.job_name()) return "it has another name";
  if (job.plan.is_trial()) return "it is a trial";
  if (job.plan.is_partial()) return "it repeats only part of a job";
  if (job.plan.is_imported()) return "it was imported";
  if (std::ranges::count(hook.states(), job.state) == 0) {
    return fmt::format("its state, {}, is not among the hook's --on", Word(job.state));
  }
  // A rerun runs what the first submitter chose, at a time that the last one chose. So each must be trusted.
  for (std::optional<JobId> id = job.id; id;) {
    const store::JobRecord origin = store::LoadJob(db, *id);
    if (origin.submitter_role != v1::ROLE_ADMIN && std::ranges::count(hook.submitters(), origin.submitted_by) == 0) {
      return fmt::format("it {} submitted by {}, which is neither an admin nor among the hook's --submitter",
                         origin.id == job.id ? "was" : fmt::format("repeats job {},", origin.id), origin.submitted_by);
    }
    id = origin.rerun_of;
  }
  return std::nullopt;
}

void RingHookBell(Live& live) {
  live.after_commit.emplace_back([] { eventfd_write(HookBell().descriptor(), 1); });
}

void CancelHookCall(Live& live, store::HookCallRecord call, const std::string& reason) {
  log::Warning("hook {} is cancelled for job {}: {}", call.hook, call.job, reason);
  call.state = v1::STATE_CANCELLED;
  call.next_try_at.reset();
  call.message = call.message.empty() ? reason : fmt::format("{}; before that, {}", reason, call.message);
  store::UpdateHookCall(live.db, call);
  store::DeleteHookToken(live.db, call.id);
}

// Whoever replaces a hook has often just mended it, so what waits is tried at once.
void ReviewHookCalls(Live& live, const v1::Hook& hook) {
  for (store::HookCallRecord& call : store::WaitingHookCalls(live.db)) {
    if (call.hook != hook.name()) continue;
    if (const auto objection = ObjectionOfHook(live.db, hook, store::LoadJob(live.db, call.job))) {
      CancelHookCall(live, call, "the hook was replaced by one that is not for this job, as " + *objection);
    } else if (call.next_try_at) {
      call.next_try_at = live.now;
      store::UpdateHookCall(live.db, call);
    }
  }
}

// An older call that passed later would put stale results over those of this one.
void SupersedeOlderHookCalls(Live& live, const store::HookCallRecord& passed) {
  for (const store::HookCallRecord& call : store::WaitingHookCalls(live.db)) {
    if (call.hook != passed.hook || call.id >= passed.id) continue;
    CancelHookCall(live, call, fmt::format("superseded by job {}", passed.job));
  }
}

void SettleHookTry(Live& live, store::HookCallRecord call, bool has_passed, const std::string& message) {
  const std::string first_line(Split(message, '\n').front());
  call.message = message;
  if (has_passed) {
    call.state = v1::STATE_PASSED;
    log::Info("hook {} passed for job {}", call.hook, call.job);
    SupersedeOlderHookCalls(live, call);
  } else if (call.tries >= kMinHookTries && live.now - call.queued_at >= kHookPatience) {
    call.state = v1::STATE_FAILED;
    call.message = fmt::format("given up after {} tries; {}", call.tries, message);
    log::Error("hook {} is given up for job {} after {} tries: {}", call.hook, call.job, call.tries, first_line);
  } else {
    const absl::Duration wait = std::min(absl::Seconds(1 << std::clamp(call.tries - 1, 0, 20)), kLongestHookBackOff);
    call.next_try_at = live.now + wait;
    log::Warning("hook {} failed for job {}: {}; it is tried again in {}", call.hook, call.job, first_line,
                 HumanDuration(wait));
  }
  store::UpdateHookCall(live.db, call);
  store::DeleteHookToken(live.db, call.id);
}

std::string LendHookToken(Live& live, const store::HookCallRecord& call, absl::Duration timeout) {
  std::string secret = RandomHex(kSecretDigits);
  const store::TokenRecord token = {.name = "hook " + call.hook,
                                    .role = v1::ROLE_VIEWER,
                                    .created_at = live.now,
                                    .expires_at = live.now + timeout + absl::Minutes(1),
                                    .hook_call = call.id};
  store::AddToken(live.db, secret, token);
  return secret;
}

Values HookEnvironment(const store::HookCallRecord& call, const store::JobRecord& job) {
  Values environment = CurrentEnvironment();
  std::erase_if(environment, [](const auto& variable) { return variable.first.starts_with("HARROW_"); });
  environment["PATH"] = HookSearchPath();
  environment["HARROW_JOB"] = std::to_string(job.id);
  environment["HARROW_JOB_NAME"] = job.plan.name();
  environment["HARROW_JOB_STATE"] = Word(job.state);
  environment["HARROW_HOOK_TRY"] = std::to_string(call.tries);
  return environment;
}

v1::HookCall DescribeHookCall(const store::HookCallRecord& record) {
  v1::HookCall call;
  call.set_hook(record.hook);
  call.set_job_id(record.job);
  call.set_state(record.state);
  call.set_tries(record.tries);
  if (record.last_try_at) *call.mutable_last_try_at() = ToProto(*record.last_try_at);
  if (record.next_try_at) *call.mutable_next_try_at() = ToProto(*record.next_try_at);
  call.set_message(record.message);
  return call;
}

}  // namespace

v1::SetHookResponse SetHook(const Call& call, const v1::SetHookRequest& request) {
  v1::Hook hook = request.hook();
  if (!hook.has_timeout()) *hook.mutable_timeout() = ToProto(kDefaultHookTimeout);
  if (hook.states().empty()) {
    for (const v1::State state : {v1::STATE_PASSED, v1::STATE_FAILED, v1::STATE_INCOMPLETE}) hook.add_states(state);
  }
  CheckHook(hook);
  const Names doubts = call.farm.Write([&](Live& live) {
    store::PutHook(live.db, hook);
    ReviewHookCalls(live, hook);
    RingHookBell(live);
    return DoubtsAboutHook(live.db, hook);
  });
  v1::SetHookResponse response;
  response.mutable_warnings()->Add(doubts.begin(), doubts.end());
  return response;
}

v1::ListHooksResponse ListHooks(const Call& call, const v1::ListHooksRequest& /*request*/) {
  return call.farm.Read([](store::Database& db) {
    v1::ListHooksResponse response;
    for (const v1::Hook& hook : store::Hooks(db)) {
      *response.add_hooks() = hook;
      for (const store::HookCallRecord& record : store::LatestHookCalls(db, hook.name(), kListedHookCalls)) {
        *response.add_calls() = DescribeHookCall(record);
      }
    }
    return response;
  });
}

v1::DeleteHookResponse DeleteHook(const Call& call, const v1::DeleteHookRequest& request) {
  call.farm.Write([&](Live& live) {
    if (!store::DeleteHook(live.db, request.name())) {
      Names names;
      std::ranges::transform(store::Hooks(live.db), std::back_inserter(names), &v1::Hook::name);
      throw NotFound("{}", UnknownName("hook", request.name(), names));
    }
    RingHookBell(live);
  });
  return {};
}

void QueueHooks(Live& live, JobId job) {
  const std::vector<v1::Hook> hooks = store::Hooks(live.db);
  if (hooks.empty()) return;
  const store::JobRecord record = store::LoadJob(live.db, job);
  for (const v1::Hook& hook : hooks) {
    if (hook.job_name() != record.plan.name()) continue;
    if (const std::optional<std::string> objection = ObjectionOfHook(live.db, hook, record)) {
      log::Info("hook {} does not run for job {}: {}", hook.name(), job, *objection);
    } else {
      store::InsertHookCall(live.db, hook.name(), job, live.now);
      RingHookBell(live);
    }
  }
}

std::map<std::string, HookRound> HookRounds(Farm& farm) {
  std::map<std::string, HookRound> rounds;
  for (const store::HookCallRecord& call : farm.Read(store::WaitingHookCalls)) {
    HookRound& round = rounds[call.hook];
    round.calls.push_back(call.id);
    // Unless the try is still going, its end could not be stored.
    round.due_at = std::min(round.due_at, call.next_try_at.value_or(absl::InfinitePast()));
  }
  return rounds;
}

const File& HookBell() {
  static const File kBell(eventfd(0, EFD_CLOEXEC));
  if (!kBell) ThrowErrno("create", "an eventfd");
  return kBell;
}

std::optional<HookTry> BeginHookTry(Farm& farm, const Identity& identity, int64_t call) {
  return farm.Write([&](Live& live) -> std::optional<HookTry> {
    std::optional<store::HookCallRecord> record = store::FindWaitingHookCall(live.db, call);
    const std::optional<v1::Hook> hook = record ? store::FindHook(live.db, record->hook) : std::nullopt;
    if (!record || !hook) return std::nullopt;
    ++record->tries;
    record->last_try_at = live.now;
    record->next_try_at.reset();
    store::UpdateHookCall(live.db, *record);

    HookTry next;
    next.command.assign(hook->command().begin(), hook->command().end());
    next.timeout = FromProto(hook->timeout());
    next.environment = HookEnvironment(*record, store::LoadJob(live.db, record->job));
    const std::string token_secret = LendHookToken(live, *record, next.timeout);
    next.secrets = {token_secret, next.environment["HARROW_TOKEN"] = TokenText(identity, token_secret)};
    for (const std::string& name : hook->secrets()) {
      if (const auto value = store::FindSecret(live.db, name)) next.secrets.push_back(next.environment[name] = *value);
    }
    return next;
  });
}

void EndHookTry(Farm& farm, int64_t call, bool has_passed, const std::string& message) {
  farm.Write([&](Live& live) {
    if (const auto record = store::FindWaitingHookCall(live.db, call)) {
      SettleHookTry(live, *record, has_passed, message);
    }
  });
}

void EndInterruptedHookTries(Farm& farm) {
  farm.Write([](Live& live) {
    for (const store::HookCallRecord& call : store::WaitingHookCalls(live.db)) {
      if (!call.next_try_at) SettleHookTry(live, call, false, "interrupted, as the coordinator was killed");
    }
  });
}

}  // namespace harrow::farm

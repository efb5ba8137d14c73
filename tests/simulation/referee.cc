#include "tests/simulation/referee.h"

#include <algorithm>
#include <tuple>

#include "common/model/words.h"
#include "coordinator/engine/event_loop.h"
#include "coordinator/verdict/task.h"

namespace harrow::simulation {
namespace {

constexpr std::string_view kEndsOnce = "every task ends once";
constexpr std::string_view kOneAtATime = "no device runs more than it has room for";
constexpr std::string_view kSameVerdict = "sharing changes no verdict";
constexpr std::string_view kNothingLost = "no acknowledged result is lost";
constexpr std::string_view kCommitFirst = "nothing starts before its commit, or twice";
constexpr std::string_view kLeasesHold = "a lease lasts until its timeout, and no longer";
constexpr std::string_view kFairBlame = "blame goes where it belongs";

template <typename... Args>
void Require(bool holds, std::string_view rule, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) throw Violation(fmt::format("{}: {}", rule, fmt::format(format, std::forward<Args>(args)...)));
}

template <typename Predicate>
ptrdiff_t CountAttempts(const Ledger& ledger, TaskId task, const Predicate& counts) {
  return std::ranges::count_if(ledger.attempts, [&](const auto& entry) {
    return entry.second.task == task && std::invoke(counts, entry.second);
  });
}

bool IsPass(const Ledger::Attempt& attempt) { return attempt.outcome == "pass"; }

bool IsHeldAgainstModel(const Ledger::Attempt& attempt) { return attempt.outcome == "fail" && !attempt.is_voided; }

// Whether another process of the agent has said that it knows nothing of the attempt.
bool Disowns(const v1::WorkRequest& request, const AttemptId& id, const Ledger::Attempt& attempt) {
  return request.has_hello() && request.hello().instance() != attempt.instance &&
         std::ranges::count(request.hello().held(), id, &v1::Hello::Held::attempt_id) == 0;
}

bool Reports(const v1::WorkRequest& request, const AttemptId& id, const Ledger::Attempt& attempt) {
  const v1::Report& report = request.report();
  return report.attempt_id() == id && Word(report.outcome()) == attempt.outcome && report.message() == attempt.message;
}

}  // namespace

Referee::Referee(World& world, const Scenario& scenario, store::Database& db)
    : world_(world), scenario_(scenario), db_(db) {}

void Referee::OnProcessStart(const std::string& agent, const v1::Assignment& assignment) {
  const AttemptId& id = assignment.attempt_id();
  Require(ledger_.attempts.contains(id), kCommitFirst, "{} starts {}, which is not on the disk", agent, id);
  Require(ever_started_.insert(id).second, kCommitFirst, "{} starts {} again", agent, id);
  for (const std::string& device : assignment.device_ids()) {
    Admit({agent, device}, id, assignment.has_share() ? std::optional(assignment.share().card_mib()) : std::nullopt,
          processes_[{agent, device}]);
  }
  const bool is_wide = assignment.device_ids_size() > 1;
  if (is_wide) world_.Note(agent, "a task has several cards");
  Require(!(is_wide || assignment.has_share()) || !std::ranges::find(scenario_.hosts, agent, &HostPlan::name)->is_old,
          kOneAtATime, "{} is too old to run {}", agent, id);
  const size_t width = assignment.model().rfind("-on");
  Require(assignment.device_ids_size() == (width == std::string::npos ? 1 : assignment.model().back() - '0'),
          kOneAtATime, "{} has {} cards", assignment.model(), assignment.device_ids_size());
}

void Referee::Admit(const Place& card, const AttemptId& attempt, std::optional<uint32_t> share_mib, Tenants& tenants) {
  tenants[attempt] = share_mib;
  uint32_t held_mib = 0;
  for (const auto& [id, mib] : tenants) held_mib += mib.value_or(kCardMib);
  Require(held_mib <= kCardMib, kOneAtATime, "{}/{} has {} among {} attempts", card.first, card.second, attempt,
          tenants.size());
}

void Referee::OnProcessEnd(const AttemptId& attempt) {
  for (auto& [card, tenants] : processes_) tenants.erase(attempt);
}

// That it ended with the agent's report, or else for a good reason, was checked when it ended.
void Referee::OnAcknowledged(const AttemptId& attempt) const {
  Require(!ledger_.attempts.at(attempt).outcome.empty(), kNothingLost, "{} is acknowledged, and open on the disk",
          attempt);
}

void Referee::OnCoordinatorStart() {
  coordinator_started_ = world_.now();
  is_recovering_ = true;
  last_heard_.clear();
  heard_.clear();
}

void Referee::OnSubmitted(JobId id, const JobPlan& job) { jobs_[id] = &job; }

void Referee::OnHeard(const std::string& agent, const v1::WorkRequest& request) {
  last_heard_[agent] = world_.now();
  if (request.has_hello() || request.has_report()) heard_.emplace_back(agent, request);
  const auto reported = ledger_.attempts.find(request.report().attempt_id());
  if (reported != ledger_.attempts.end() && !reported->second.outcome.empty() &&
      !Reports(request, reported->first, reported->second)) {
    world_.Note(agent, "a report comes too late");
  }
}

void Referee::OnCommit() {
  Ledger next = Ledger::Read(db_);
  CheckAttempts(next);
  CheckTasks(next);
  CheckBlame(next);
  for (const auto& [job, state] : ledger_.ended_jobs) {
    Require(next.ended_jobs.contains(job) && next.ended_jobs.at(job) == state, kEndsOnce, "job {} is no longer {}", job,
            state);
  }
  ledger_ = std::move(next);
  is_recovering_ = false;
  heard_.clear();
}

void Referee::OnTick() const {
  for (const auto& [id, attempt] : ledger_.attempts) {
    Require(!attempt.outcome.empty() || SilenceOf(attempt.agent) <= kLeaseTimeout + engine::kTickInterval, kLeasesHold,
            "{} is still leased to {}, which is silent", id, attempt.agent);
  }
}

void Referee::CheckAttempts(const Ledger& next) const {
  for (const auto& [id, attempt] : ledger_.attempts) {
    Require(next.attempts.contains(id), kNothingLost, "{} is gone", id);
  }
  std::map<Place, Tenants> busy;
  std::set<TaskId> running;
  for (const auto& [id, attempt] : next.attempts) {
    const auto before = ledger_.attempts.find(id);
    if (before != ledger_.attempts.end() && !before->second.outcome.empty()) {
      Require(attempt.outcome == before->second.outcome && attempt.message == before->second.message, kNothingLost,
              "{} was {}, and has been overwritten", id, before->second.outcome);
    } else if (!attempt.outcome.empty()) {
      CheckWhyItEnded(id, attempt, next);
    } else {
      for (const std::string& device : attempt.devices) {
        Admit({attempt.agent, device}, id, attempt.share ? std::optional(attempt.share->card_mib()) : std::nullopt,
              busy[{attempt.agent, device}]);
      }
      if (const std::optional<TaskId> task = attempt.task) {
        Require(running.insert(*task).second, kEndsOnce, "task {} has a lease besides {}", *task, id);
        Require(next.tasks.at(*task).outcome.empty(), kEndsOnce, "task {} has ended, and {} runs it", *task, id);
      }
    }
  }
}

void Referee::CheckWhyItEnded(const AttemptId& id, const Ledger::Attempt& attempt, const Ledger& next) const {
  const auto has_heard = [&](const auto& says) {
    return std::ranges::any_of(
        heard_, [&](const auto& heard) { return heard.first == attempt.agent && says(heard.second, id, attempt); });
  };
  if (has_heard(Reports) || (attempt.is_probe && is_recovering_)) return;
  if (attempt.outcome == "not_run") {
    Require(!attempt.task || !next.tasks.at(*attempt.task).outcome.empty(), kLeasesHold,
            "{} is stopped, and its task goes on", id);
    world_.Note(attempt.agent, "an attempt is stopped");
    return;
  }
  Require(attempt.outcome == "error", kNothingLost, "{} is {}, which its agent did not report", id, attempt.outcome);
  const bool is_disowned = has_heard(Disowns);
  Require(is_disowned || SilenceOf(attempt.agent) >= kLeaseTimeout, kLeasesHold, "{} is given up early ({})", id,
          attempt.message);
  world_.Note(attempt.agent, is_disowned ? "an attempt is lost with the spool" : "a lease expires");
}

void Referee::CheckTasks(const Ledger& next) const {
  for (const auto& [id, before] : ledger_.tasks) {
    const Ledger::Task& task = next.tasks.at(id);
    const auto result = [](const Ledger::Task& t) { return std::tie(t.outcome, t.verdict, t.attempt); };
    if (before.outcome.empty() || result(before) == result(task)) continue;
    // The one exception: a quarantine takes back what its card did to a run that has not ended.
    const auto voided = [&, task_id = id](const Ledger& l) {
      return CountAttempts(l, task_id, &Ledger::Attempt::is_voided);
    };
    Require(before.is_run_open && voided(next) > voided(ledger_), kEndsOnce,
            "task {} was {} ({}), and is now [{}] ({})", id, before.outcome, before.verdict, task.outcome,
            task.verdict);
    world_.Note("coordinator", "a quarantine takes back a result");
  }
}

void Referee::CheckBlame(const Ledger& next) const {
  for (const Place& card : next.quarantined) {
    Require(IsDead(card), kFairBlame, "{}/{} is quarantined, and is sound", card.first, card.second);
    if (!ledger_.quarantined.contains(card)) world_.Note(card.first, "a card is quarantined");
  }
  for (const Place& card : ledger_.quarantined) {
    if (!next.quarantined.contains(card)) world_.Note(card.first, "a card earns its way back");
  }
  for (const auto& [id, attempt] : next.attempts) {
    Require(!attempt.is_voided || attempt.share || HasDeadCard(attempt), kFairBlame,
            "{} is voided, and its cards are sound", id);
    const bool counts = attempt.task && next.tasks.at(*attempt.task).is_run_open && IsHeldAgainstModel(attempt);
    for (const std::string& device : attempt.devices) {
      Require(!counts || !next.quarantined.contains({attempt.agent, device}), kFairBlame,
              "{} still counts, and its card is quarantined", id);
    }
  }
}

size_t Referee::EndedJobs(const JobPlan* like) const {
  return std::ranges::count_if(
      jobs_, [&](const auto& job) { return job.second == like && ledger_.ended_jobs.contains(job.first); });
}

bool Referee::IsAllSettled(size_t jobs) const {
  return ledger_.ended_jobs.size() == jobs &&
         std::ranges::none_of(ledger_.attempts, [](const auto& entry) { return entry.second.outcome.empty(); });
}

void Referee::CheckEnding() const {
  for (const auto& [id, task] : ledger_.tasks) CheckResult(id, task);
  Require(DoTalliesAgree(db_), kEndsOnce, "the tallies or the history disagree with the tasks");
  for (const auto& [job, state] : ledger_.ended_jobs) world_.Note("coordinator", "a job ends " + state);
}

void Referee::CheckResult(TaskId id, const Ledger::Task& task) const {
  Require(!task.outcome.empty(), kEndsOnce, "job {} has ended, and task {} has not", task.job, id);
  const bool has_passed = task.outcome == "pass";
  Require(CountAttempts(ledger_, id, IsPass) == (has_passed ? 1 : 0), kNothingLost,
          "task {} is {}, which is not what its attempts say", id, task.outcome);
  Require(has_passed || ledger_.ended_jobs.at(task.job) != "passed", kEndsOnce, "job {} passed without task {}",
          task.job, id);

  if (task.verdict == "missing") {
    const bool has_used_budget =
        CountAttempts(ledger_, id, &Ledger::Attempt::is_transient) >= verdict::kMaxTransientErrors;
    const bool has_sound_card = std::ranges::any_of(scenario_.hosts, [&](const HostPlan& host) {
      const int sound = host.cards - (host.dead_card.empty() ? 0 : 1);
      return std::min(sound, host.is_old ? 1 : sound) >= scenario_.widest;
    });
    Require(has_used_budget || !has_sound_card || jobs_.at(task.job)->may_be_cut_short, kEndsOnce,
            "task {} is {} without cause", id, task.outcome);
    return;
  }
  const Ledger::Attempt& decisive = ledger_.attempts.at(task.attempt);
  Require(decisive.task == id && decisive.outcome == task.outcome && !decisive.is_voided, kNothingLost,
          "task {} is {}, which {} does not bear out", id, task.outcome, task.attempt);
  Require(task.verdict != "flaky" || CountAttempts(ledger_, id, IsHeldAgainstModel) > 0, kFairBlame,
          "task {} is flaky without a failure that counts", id);
  CheckVerdict(id, task);
}

// Without sharing, a task that has met no dead card has the verdict that its model deserves.
void Referee::CheckVerdict(TaskId id, const Ledger::Task& task) const {
  const auto is_misled = [&](const Ledger::Attempt& attempt) {
    return IsHeldAgainstModel(attempt) && HasDeadCard(attempt);
  };
  const auto is_crowded = [](const Ledger::Attempt& attempt) {
    return attempt.message == kCrowdedOut && !attempt.is_voided;
  };
  Require(CountAttempts(ledger_, id, is_crowded) == 0, kSameVerdict, "task {} answers for its neighbours", id);
  if (CountAttempts(ledger_, id, is_misled) > 0) return;
  const bool is_broken = NatureOf(task.model) == Nature::kBroken;
  Require(task.verdict == (is_broken ? "new_failure" : "ok"), kSameVerdict, "{} is {}", task.model, task.verdict);
}

bool Referee::HasDeadCard(const Ledger::Attempt& attempt) const {
  return std::ranges::any_of(attempt.devices,
                             [&](const std::string& device) { return IsDead({attempt.agent, device}); });
}

absl::Duration Referee::SilenceOf(const std::string& agent) const {
  const auto heard = last_heard_.find(agent);
  return world_.now() - (heard == last_heard_.end() ? coordinator_started_ : heard->second);
}

bool Referee::IsDead(const Place& card) const {
  return std::ranges::find(scenario_.hosts, card.first, &HostPlan::name)->dead_card == card.second;
}

}  // namespace harrow::simulation

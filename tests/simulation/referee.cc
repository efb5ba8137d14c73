#include "tests/simulation/referee.h"

#include <algorithm>
#include <tuple>

#include "common/model/words.h"
#include "coordinator/engine/event_loop.h"
#include "coordinator/verdict/task.h"

namespace harrow::simulation {
namespace {

constexpr std::string_view kEndsOnce = "every task ends once";
constexpr std::string_view kOneAtATime = "no device runs two attempts";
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
    const auto [process, is_free] = processes_.try_emplace({agent, device}, id);
    Require(is_free, kOneAtATime, "{}/{} starts {} while it runs {}", agent, device, id, process->second);
  }
}

void Referee::OnProcessEnd(const AttemptId& attempt) {
  std::erase_if(processes_, [&](const auto& process) { return process.second == attempt; });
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
  std::set<Place> busy;
  std::set<TaskId> running;
  for (const auto& [id, attempt] : next.attempts) {
    const auto before = ledger_.attempts.find(id);
    if (before != ledger_.attempts.end() && !before->second.outcome.empty()) {
      Require(attempt.outcome == before->second.outcome && attempt.message == before->second.message, kNothingLost,
              "{} was {}, and has been overwritten", id, before->second.outcome);
    } else if (!attempt.outcome.empty()) {
      CheckWhyItEnded(id, attempt, next);
    } else {
      Require(busy.emplace(attempt.agent, attempt.device).second, kOneAtATime, "{}/{} has a lease besides {}",
              attempt.agent, attempt.device, id);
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
    const Place card = {attempt.agent, attempt.device};
    Require(!attempt.is_voided || IsDead(card), kFairBlame, "{} is voided, and its card is sound", id);
    const bool counts = attempt.task && next.tasks.at(*attempt.task).is_run_open && IsHeldAgainstModel(attempt);
    Require(!counts || !next.quarantined.contains(card), kFairBlame, "{} still counts, and its card is quarantined",
            id);
  }
}

bool Referee::IsAllSettled() const {
  return ledger_.ended_jobs.size() == scenario_.jobs.size() &&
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
    const bool has_sound_card =
        scenario_.hosts.size() > 1 || scenario_.hosts[0].cards > 1 || scenario_.hosts[0].dead_card.empty();
    Require(has_used_budget || !has_sound_card || jobs_.at(task.job)->may_be_cut_short, kEndsOnce,
            "task {} is {} without cause", id, task.outcome);
    return;
  }
  const Ledger::Attempt& decisive = ledger_.attempts.at(task.attempt);
  Require(decisive.task == id && decisive.outcome == task.outcome && !decisive.is_voided, kNothingLost,
          "task {} is {}, which {} does not bear out", id, task.outcome, task.attempt);
  Require(task.verdict != "flaky" || CountAttempts(ledger_, id, IsHeldAgainstModel) > 0, kFairBlame,
          "task {} is flaky without a failure that counts", id);
}

absl::Duration Referee::SilenceOf(const std::string& agent) const {
  const auto heard = last_heard_.find(agent);
  return world_.now() - (heard == last_heard_.end() ? coordinator_started_ : heard->second);
}

bool Referee::IsDead(const Place& card) const {
  return std::ranges::find(scenario_.hosts, card.first, &HostPlan::name)->dead_card == card.second;
}

}  // namespace harrow::simulation

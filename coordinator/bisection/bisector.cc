#include "coordinator/bisection/bisector.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/log.h"
#include "common/base/times.h"
#include "common/model/job_file.h"
#include "coordinator/bisection/next_step.h"
#include "coordinator/planning/sources.h"
#include "coordinator/store/overview/names.h"
#include "coordinator/store/tasks.h"
#include "coordinator/triggers/hook_queue.h"

namespace harrow::bisection {
namespace {

constexpr absl::Duration kStepInterval = absl::Milliseconds(200);
constexpr absl::Duration kDefaultBudget = absl::Hours(8);
// With the default ageing, its trials wait some eight hours for a busy farm before they take their turn.
constexpr int kAutomaticPriority = -100;

// Why there is nothing to bisect, if so.
std::optional<std::string> ObstacleTo(store::Database& db, const store::JobRecord& job) {
  if (job.plan.is_imported()) return "was imported, so the farm cannot run it";
  if (!IsFinal(job.state)) return fmt::format("is still {}; run `harrow wait {}` first", Word(job.state), job.id);
  if (job.plan.is_trial()) return "is a trial; bisect the job that it repeats";
  v1::Tally tally;
  bool has_source = false;
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    for (const StageId stage : job.runs[run].stages) store::AddTally(db, stage, tally);
    has_source |= !planning::SourcesOf(job, run).empty();
  }
  if (!tally.verdicts().contains(Word(v1::VERDICT_NEW_FAILURE)) &&
      !tally.verdicts().contains(Word(v1::VERDICT_SLOWER))) {
    return "has no new failure and no slower result";
  }
  if (!has_source) {
    return "has no suite with a `source` to take commits from; name a model, and give --param and --values";
  }
  return std::nullopt;
}

void Open(store::Database& db, store::BisectionRecord bisection, absl::Duration budget) {
  bisection.is_running = true;
  bisection.stop_reason.clear();
  *bisection.progress.mutable_budget() = ToProto(budget + absl::Seconds(bisection.progress.card_seconds()));
  bisection.progress.clear_has_searches();
  bisection.progress.clear_has_news();
  bisection.progress.clear_reason();
  store::PutBisection(db, bisection);
  log::Info("job {} is being bisected", bisection.job);
}

void Store(engine::Transaction& tx, const store::BisectionRecord& bisection) {
  store::UpdateBisection(tx.db, bisection);
  for (const plan::Search& search : bisection.progress.searches()) {
    if (search.shown().has_culprit()) store::AddKnownCommit(tx.db, bisection.job, search.shown().culprit().id());
  }
  if (bisection.is_running) return;
  log::Info("the bisection of job {} has ended", bisection.job);
  // Whoever was told that it had started wants to hear how it ended.
  if (bisection.progress.has_news() || bisection.progress.is_automatic()) {
    triggers::QueueHooks(tx, bisection.job, v1::HOOK_EVENT_BISECTED);
  }
}

void Take(engine::Transaction& tx, Step& step) {
  for (const JobId job : step.cancellations) tx.CancelJob(job, "its bisection has stopped");
  for (auto& [job, trial, search] : step.launches) {
    trial->set_job(tx.AdmitJob(std::move(job)));
    if (search != nullptr) search->add_trial_job_ids(trial->job());
  }
  Store(tx, step.bisection);
}

void AskToStop(store::Database& db, JobId job, const std::string& reason) {
  std::optional<store::BisectionRecord> bisection = store::FindBisection(db, job);
  if (!bisection) return;
  bisection->stop_reason = reason;
  store::PutBisection(db, *bisection);
}

}  // namespace

void Start(engine::Transaction& tx, const store::JobRecord& job, const auth::Caller& caller,
           std::optional<absl::Duration> budget) {
  if (budget && *budget <= absl::ZeroDuration()) throw InvalidInput("a budget is more than nothing");
  store::BisectionRecord bisection =
      store::FindBisection(tx.db, job.id).value_or(store::BisectionRecord{.job = job.id});
  if (bisection.is_running) return;
  if (const auto obstacle = ObstacleTo(tx.db, job)) throw FailedPrecondition("job {} {}", job.id, *obstacle);
  bisection.progress.set_started_by(caller.name);
  bisection.progress.set_role(caller.role);
  bisection.progress.set_priority(job.plan.priority());
  bisection.progress.set_is_automatic(false);
  Open(tx.db, std::move(bisection),
       budget.value_or(job.plan.has_bisection_budget() ? FromProto(job.plan.bisection_budget()) : kDefaultBudget));
}

void StartIfAskedFor(engine::Transaction& tx, JobId job) {
  const store::JobRecord record = store::LoadJob(tx.db, job);
  if (!record.plan.has_bisection_budget() || record.plan.is_partial() || record.state == v1::STATE_CANCELLED ||
      ObstacleTo(tx.db, record)) {
    return;
  }
  store::BisectionRecord bisection = {.job = job};
  bisection.progress.set_started_by(record.submitted_by);
  bisection.progress.set_role(record.submitter_role);
  bisection.progress.set_priority(std::min(record.plan.priority(), kAutomaticPriority));
  bisection.progress.set_is_automatic(true);
  Open(tx.db, std::move(bisection), FromProto(record.plan.bisection_budget()));
}

bool Stop(engine::Transaction& tx, JobId job, const auth::Caller& caller) {
  const std::optional<store::BisectionRecord> bisection = store::FindBisection(tx.db, job);
  if (!bisection || !bisection->is_running) return false;
  if (const std::string& owner = bisection->progress.started_by();
      caller.role != v1::ROLE_ADMIN && caller.name != owner) {
    throw PermissionDenied("the bisection of job {} belongs to {}, so only that token or an admin can cancel it", job,
                           owner);
  }
  AskToStop(tx.db, job, "it was cancelled by " + caller.name);
  return true;
}

Bisector::Bisector(store::DataDirectory& data, engine::Engine& engine)
    : data_(data), engine_(engine), thread_([this] { Run(); }) {}

void Bisector::Run() {
  std::set<std::string> logged;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const std::exception& failure) {
      if (logged.insert(failure.what()).second) log::Error("cannot go on with a bisection: {}", failure.what());
    }
  };
  while (!stop_.Await(kStepInterval)) {
    std::vector<JobId> jobs;
    attempt([&] { jobs = data_.Read(store::JobsBeingBisected); });
    for (const JobId job : jobs) attempt([&] { Advance(job); });
  }
}

void Bisector::Advance(JobId job) {
  std::unique_ptr<Step> step;
  try {
    step = data_.Read([&](store::Database& db) { return NextStep(db, data_.blobs(), job, absl::Now()); });
  } catch (const std::exception& error) {
    // A step that cannot be planned now hardly ever can be, and a person can start it again.
    engine_.Write([&](engine::Transaction& tx) { AskToStop(tx.db, job, error.what()); });
  }
  if (!step || (!step->launches.empty() && data_.reserve().Shortage())) return;
  engine_.Write([&](engine::Transaction& tx) { Take(tx, *step); });
}

}  // namespace harrow::bisection

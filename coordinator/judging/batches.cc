#include "coordinator/judging/batches.h"

#include <algorithm>
#include <map>

#include "common/base/digest.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/model/requirements.h"
#include "coordinator/store/batches.h"
#include "coordinator/store/cases/cases.h"

namespace harrow::judging {
namespace {

// The attempt of a batch that has ended.
struct BatchResult {
  store::AttemptRecord attempt;
  size_t tasks = 0;
  // By model. Those of none are about the process.
  std::map<std::string, std::vector<v1::Case>> cases;
  // What it took besides its cases.
  double overhead = 0;

  bool RanToItsEnd() const {
    const auto is_pass = [](const v1::Case& row) { return row.outcome() == v1::OUTCOME_PASS; };
    return !attempt.transient && (!cases.contains("") || std::ranges::all_of(cases.at(""), is_pass));
  }
};

BatchResult LoadBatch(store::Database& db, TaskId batch) {
  BatchResult result = {.attempt = store::AttemptsOf(db, batch).back(), .tasks = store::PartsOf(db, batch).size()};
  result.overhead = store::SecondsOf(db, result.attempt.row);
  for (v1::Case& row : store::TimedCasesOf(db, result.attempt.row)) {
    result.overhead -= row.seconds();
    std::vector<v1::Case>& of_model = result.cases[row.model()];
    row.clear_model();
    of_model.push_back(std::move(row));
  }
  result.overhead = std::max(0.0, result.overhead);
  return result;
}

// The report that the model would have had by itself, and the batch that held its worst case. It has no cases if the
// batches had none of the model.
std::pair<v1::Report, const BatchResult*> Gather(const std::vector<BatchResult*>& batches, const std::string& model,
                                                 double start_up) {
  v1::Report report;
  const BatchResult* worst = batches.front();
  std::optional<v1::Case> whole;
  double overhead = 0;
  for (BatchResult* batch : batches) {
    // Alone, it would have had to start a process, and to load its own share of the files.
    const double own = std::min(batch->overhead, start_up);
    overhead = std::max(overhead, own + (batch->overhead - own) / static_cast<double>(batch->tasks));
    for (v1::Case& row : batch->cases[model]) {
      if (report.outcome() == v1::OUTCOME_UNSPECIFIED || IsWorse(row.outcome(), report.outcome())) {
        report.set_outcome(row.outcome());
        report.set_message(row.message());
        worst = batch;
      }
      report.set_seconds(report.seconds() + row.seconds());
      // Each slice can say something of the model as a whole.
      if (!row.name().empty()) {
        *report.add_cases() = std::move(row);
      } else if (!whole || IsWorse(row.outcome(), whole->outcome())) {
        whole = std::move(row);
      }
    }
  }
  if (whole) *report.add_cases() = std::move(*whole);
  report.set_seconds(report.seconds() + overhead);
  return {std::move(report), worst};
}

// Returns whether it could: the batches may have said nothing of the task, or given it more than its time.
bool MakeAttempt(store::Database& db, const Criteria& criteria, const store::BatchPart& part,
                 const std::vector<BatchResult*>& batches, absl::Time now) {
  auto [report, worst] = Gather(batches, part.selection.model(), criteria.start_up_seconds);
  const plan::Requirements asked =
      RequirementsOf(criteria.suite, part.selection.model(), store::LoadTask(db, part.task).Listed());
  if (report.cases().empty() || report.seconds() * 1000 > static_cast<double>(asked.timeout_ms())) return false;
  store::AttemptRecord attempt = worst->attempt;
  attempt.id = Digest(fmt::format("{} {}", attempt.id, part.task)).substr(0, kAttemptIdDigits);
  attempt.kind = v1::ATTEMPT_KIND_TASK;
  attempt.task = part.task;
  attempt.number = 1;
  for (const BatchResult* batch : batches) {
    attempt.batches.push_back(batch->attempt.id);
    for (const auto& [name, value] : store::OutputsOfAttempt(db, batch->attempt.row)) {
      (*report.mutable_outputs())[name] = value;
    }
  }
  store::AttemptContext context = store::ContextOf(db, worst->attempt.row);
  context.reason = batches.size() > 1 ? "planned, in " + Count(batches.size(), "slice")
                                      : "planned, with " + Count(worst->tasks - 1, "other model");
  attempt.row = store::InsertAttempt(db, attempt, context);
  store::FinishAttempt(db, attempt, report, now);
  return true;
}

}  // namespace

Unbatched FinishBatch(store::Database& db, const Criteria& criteria, const store::AttemptRecord& attempt,
                      absl::Time now) {
  const TaskId id = attempt.task.value_or(0);
  std::map<TaskId, BatchResult> results;
  const BatchResult& own = results[id] = LoadBatch(db, id);
  store::FinishUncounted(db, {id, own.RanToItsEnd() ? v1::OUTCOME_PASS : v1::OUTCOME_ERROR});

  Unbatched unbatched;
  for (const store::BatchPart& part : store::PartsOf(db, id)) {
    const std::vector<store::UncountedTask> batches = store::BatchesOf(db, part.task);
    if (std::ranges::count(batches, v1::OUTCOME_UNSPECIFIED, &store::UncountedTask::outcome) > 0) return {};
    std::vector<BatchResult*> of_task;
    for (const store::UncountedTask& batch : batches) {
      if (!results.contains(batch.id)) results[batch.id] = LoadBatch(db, batch.id);
      of_task.push_back(&results.at(batch.id));
    }
    if (std::ranges::all_of(of_task, &BatchResult::RanToItsEnd) && MakeAttempt(db, criteria, part, of_task, now)) {
      unbatched.attempted.push_back(part.task);
    } else {
      store::ReleaseFromBatches(db, part.task);
      unbatched.released.push_back(part.task);
    }
  }
  for (const auto& [batch, result] : results) store::DeleteCasesFrom(db, result.attempt.row, 0);
  return unbatched;
}

}  // namespace harrow::judging

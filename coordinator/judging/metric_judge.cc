#include "coordinator/judging/metric_judge.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "coordinator/judging/levels.h"
#include "coordinator/judging/old_sides.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/cases/measurements.h"
#include "coordinator/verdict/backoff.h"

namespace harrow::judging {
namespace {

// A task's turns, with the cases of those that ran on one card model.
class TurnReader {
 public:
  TurnReader(store::Database& db, const store::AttemptRecord& witness)
      : db_(db), card_model_(ContextOf(witness).CardModel()) {}

  void AddOwn(const store::AttemptRecord& record, const verdict::Attempt& attempt) {
    if (!record.transient) Add(record, attempt.cases);
  }

  void AddOld(const store::AttemptRecord& record) {
    if (record.asked_to_try_again_at) {
      asked_at_.push_back(*record.asked_to_try_again_at);
    } else if (!record.IsOpen()) {
      asked_at_.clear();
      Add(record, old_cases_.emplace_back(store::CasesOf(db_, record.row)));
    }
  }

  const std::string& card_model() const { return card_model_; }
  const std::vector<verdict::Turn>& turns() const { return turns_; }
  // When the old side has exited with 75 since its last turn.
  const std::vector<absl::Time>& asked_at() const { return asked_at_; }

 private:
  const store::AttemptContext& ContextOf(const store::AttemptRecord& record) {
    const auto [context, is_new] = contexts_.try_emplace(record.Where());
    if (is_new) context->second = store::ContextOf(db_, record.row);
    return context->second;
  }

  void Add(const store::AttemptRecord& record, std::span<const v1::Case> cases) {
    const store::AttemptContext& context = ContextOf(record);
    // Such a turn gives no value, but counts against the number that may be tried.
    if (context.CardModel() != card_model_ && record.old_side == 0) cases = {};
    // A host's CPU slots are one and the same hardware.
    turns_.push_back({.old_side = record.old_side,
                      .follows = record.follows,
                      .outcome = record.outcome,
                      .machine = context.device.vendor() == "cpu" ? record.agent : record.Where(),
                      .cases = cases});
  }

  store::Database& db_;
  std::map<std::string, store::AttemptContext> contexts_;
  std::string card_model_;
  std::deque<std::vector<v1::Case>> old_cases_;
  std::vector<verdict::Turn> turns_;
  std::vector<absl::Time> asked_at_;
};

std::set<MetricKey> ReportedMetrics(const plan::SuiteSpec& suite, std::span<const verdict::Attempt> attempts) {
  std::set<MetricKey> reported;
  for (const verdict::Attempt& attempt : attempts) {
    for (const v1::Case& row : attempt.cases) {
      for (const auto& [metric, value] : row.metrics()) {
        if (suite.lower_is_better().contains(metric)) reported.emplace(row.name(), metric);
      }
    }
  }
  return reported;
}

bool HasPass(const verdict::Attempt& attempt) {
  return std::ranges::count(attempt.cases, v1::OUTCOME_PASS, &v1::Case::outcome) > 0;
}

}  // namespace

verdict::MetricJudgement JudgeMetricsOf(store::Database& db, const Criteria& criteria, TaskId task,
                                        const store::TaskSpec& spec, std::span<const store::AttemptRecord> records,
                                        std::span<const verdict::Attempt> attempts) {
  if (criteria.suite.lower_is_better().empty() || criteria.is_old_side) return {};
  const auto last_pass = std::ranges::find_if(attempts.rbegin(), attempts.rend(), HasPass);
  if (last_pass == attempts.rend()) return {};
  const store::AttemptRecord& witness = records[attempts.rend() - last_pass - 1];
  // An import has no rerun to confirm a slowdown with.
  if (witness.agent.empty()) return {};

  TurnReader reader(db, witness);
  for (const store::AttemptRecord& record : store::TurnsOf(db, task)) {
    const auto own = std::ranges::find(records, record.row, &store::AttemptRecord::row);
    if (own != records.end()) reader.AddOwn(record, attempts[own - records.begin()]);
    if (record.old_side != 0) reader.AddOld(record);
  }

  const store::SeriesKey key = {criteria.suite.name(), spec.model, spec.variant};
  std::map<JobId, verdict::OldSide> old_sides;
  const verdict::MetricBackground background = {
      .job = criteria.job,
      .tasks_in_job = criteria.tasks_in_job,
      .metrics = verdict::MetricsOf(criteria.suite),
      .references = ReferencesOf(db, criteria, key, reader.card_model(), ReportedMetrics(criteria.suite, attempts)),
      .against = criteria.against ? std::optional(OldSideInRun(db, criteria, *criteria.against, key)) : std::nullopt,
      .old_side_in =
          [&](JobId job) {
            if (!old_sides.contains(job)) old_sides[job] = OldSideInJob(db, criteria, job, key, records.front().agent);
            return old_sides.at(job);
          },
      .is_sampled = store::IsSampled(db, task)};
  verdict::MetricJudgement judgement = verdict::JudgeMetrics(reader.turns(), background);
  if (!verdict::NextTry(reader.asked_at(), criteria.try_again_for)) judgement.turn.reset();
  return judgement;
}

}  // namespace harrow::judging

#include "coordinator/judging/levels.h"

#include <algorithm>
#include <tuple>

#include "coordinator/planning/stage.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/cases/measurements.h"

namespace harrow::judging {
namespace {

// Far enough back to get past a run of failures, or a day's pull requests.
constexpr int kTasksSearched = 200;

// Reads tasks, newest first, until it has enough.
class HistoryReader {
 public:
  // An acceptance counts if it is for all, or was made by `token`. It looks further back for what is `wanted`, as for a
  // case that has been skipped for a month.
  HistoryReader(store::Database& db, const std::string& card_model, std::string token, std::set<MetricKey> wanted = {})
      : db_(db), card_model_(card_model), token_(std::move(token)), unseen_(std::move(wanted)) {}

  bool Add(const store::PastTask& task) {
    if (!task.CountsOn(card_model_)) return true;
    std::vector<store::MeasuredCase> cases =
        store::MeasuredCasesOf(db_, task.attempt, HasEnough() ? UnseenCases() : Names());
    const bool is_imported = !cases.empty() && store::IsImported(db_, task.attempt);
    for (store::MeasuredCase& measured : cases) {
      for (v1::Measurement& one : *measured.measurements.mutable_all()) {
        const bool is_accepted =
            one.is_accepted_for_all() || (!one.accepted_by().empty() && one.accepted_by() == token_);
        // Or rerunning a slowdown would make it the level of a name that has none yet.
        if (task.is_rerun && !is_accepted) continue;
        const MetricKey key = {measured.name, one.metric()};
        const bool carries_level = one.has_level() || is_accepted;
        histories_[key].push_back({task.job, std::move(one), is_imported, is_accepted});
        if (carries_level || histories_[key].size() >= verdict::kValuesForLevel) unseen_.erase(key);
      }
    }
    if (task.outcome == v1::OUTCOME_PASS && !task.is_rerun) ++passes_;
    return ++tasks_ < kTasksSearched && !(HasEnough() && unseen_.empty());
  }

  Histories Finish() && {
    for (auto& [key, history] : histories_) std::ranges::reverse(history);
    return std::move(histories_);
  }

 private:
  bool HasEnough() const {
    const auto is_full = [](const auto& history) { return history.second.size() >= verdict::kMaxHistory; };
    return passes_ >= verdict::kMaxHistory || (!histories_.empty() && std::ranges::all_of(histories_, is_full));
  }

  Names UnseenCases() const {
    Names names;
    for (const auto& [name, metric] : unseen_) names.push_back(name);
    return names;
  }

  store::Database& db_;
  const std::string& card_model_;
  std::string token_;
  std::set<MetricKey> unseen_;
  Histories histories_;
  size_t passes_ = 0;
  int tasks_ = 0;
};

class ReferenceFinder {
 public:
  ReferenceFinder(store::Database& db, const Criteria& criteria, const store::SeriesKey& key,
                  const std::string& card_model)
      : db_(db),
        criteria_(criteria),
        key_(key),
        card_model_(card_model),
        metrics_(verdict::MetricsOf(criteria.suite)) {}

  std::map<MetricKey, verdict::Reference> Find(const std::set<MetricKey>& reported) && {
    HistoryReader reader(db_, card_model_, criteria_.submitter, reported);
    criteria_.lineage.GoBackThroughOwn(db_, key_, [&](const store::PastTask& task) { return reader.Add(task); });
    const Histories own = std::move(reader).Finish();
    const auto is_any_lacking = [&] {
      return !std::ranges::all_of(
          reported, [&](const MetricKey& key) { return references_.contains(key) && references_.at(key).level; });
    };
    // Each source fills in what those before it have left open.
    if (criteria_.has_levels_of_baseline) AddLevelsOfBaseline();
    if (criteria_.against) {
      AddAcceptedChanges(own);
    } else {
      AddOwnLevels(own);
      if (is_any_lacking()) AddLevelsOfBaseline();
      if (is_any_lacking()) AddUsualLevels(own);
    }
    return std::move(references_);
  }

 private:
  template <typename Visit>
  void ForEachJudged(const Histories& histories, const Visit& visit) {
    for (const auto& [metric, history] : histories) {
      if (metrics_.contains(metric.second)) visit(references_[metric], history, metrics_.at(metric.second));
    }
  }

  void AddOwnLevels(const Histories& own) {
    ForEachJudged(own, [&](verdict::Reference& reference, const auto& history, const verdict::Metric& metric) {
      const std::optional<v1::Level> level = verdict::LevelAfter(history, metric);
      const verdict::Point& last = history.back();
      if (!level) {
        if (last.is_accepted) reference = {};
        return;
      }
      // Beside a baseline, its own past counts only where it has been accepted as worse.
      if (reference.level && (level->origin() != v1::LEVEL_ORIGIN_ACCEPTANCE ||
                              metric.Worsening(reference.level->value(), level->value()) <= 0)) {
        return;
      }
      reference = {.level = level, .is_required = true};
      reference.Follow(last);
    });
  }

  void AddLevelsOfBaseline() {
    const std::optional<store::PastTask> baseline = criteria_.lineage.InBaseline(db_, key_);
    if (!baseline || !baseline->CountsOn(card_model_)) return;
    HistoryReader reader(db_, card_model_, baseline->submitter);
    criteria_.lineage.GoBackFromBaseline(db_, key_, [&](store::PastTask task) {
      task.is_rerun = task.is_rerun && task.job != baseline->job;
      return task.dated > baseline->dated || reader.Add(task);
    });
    ForEachJudged(std::move(reader).Finish(),
                  [&](verdict::Reference& reference, const auto& history, const auto& metric) {
                    if (reference.level) return;
                    reference.level = LevelOfBaseline(*baseline, history, metric);
                    reference.is_required = reference.level.has_value();
                  });
  }

  std::optional<v1::Level> LevelOfBaseline(const store::PastTask& baseline, const std::vector<verdict::Point>& history,
                                           const verdict::Metric& metric) const {
    std::optional<v1::Level> level = verdict::LevelAfter(history, metric);
    const v1::Measurement& last = history.back().measurement;
    // The baseline gate asks only what has changed since that job.
    const bool is_gated = criteria_.gate == v1::GATE_BASELINE;
    if (history.back().job != baseline.job || last.value() <= 0) {
      if (is_gated) return std::nullopt;
    } else if (!level) {
      level = verdict::LevelAt(last.value(), baseline.job, v1::LEVEL_ORIGIN_BORROWED, history, metric);
    } else if (is_gated) {
      level->set_job_id(baseline.job);
      const double worsening = metric.Worsening(ValueOn(*level, last.machine()), last.value());
      if (last.finding() == v1::FINDING_SLOWER || verdict::Exceeds(worsening, level->band())) {
        // To name a slower job of one's own as the baseline is to accept it.
        const bool is_own = baseline.job_name == criteria_.job_name;
        return verdict::LevelAt(last.value(), baseline.job,
                                is_own ? v1::LEVEL_ORIGIN_ACCEPTANCE : v1::LEVEL_ORIGIN_BORROWED, history, metric);
      }
    }
    if (level) level->set_origin(v1::LEVEL_ORIGIN_BORROWED);
    return level;
  }

  void AddUsualLevels(const Histories& own) {
    const Histories usual = UsualHistories(db_, key_, card_model_, criteria_.lineage.first_submitted_at());
    ForEachJudged(usual, [&](verdict::Reference& reference, const auto& history, const verdict::Metric& metric) {
      if (reference.level) return;
      reference = {.level = verdict::LevelAfter(history, metric)};
      if (reference.level) reference.level->set_origin(v1::LEVEL_ORIGIN_BORROWED);
    });
    ForEachJudged(own, [](verdict::Reference& reference, const auto& history, const verdict::Metric&) {
      if (!reference.is_required) reference.Follow(history.back());
    });
  }

  // An acceptance lasts while the old side is the same. Once the change has been merged, it would excuse another.
  void AddAcceptedChanges(const Histories& own) {
    std::map<JobId, bool> is_same;
    ForEachJudged(own, [&](verdict::Reference& reference, const auto& history, const verdict::Metric& metric) {
      for (const verdict::Point& point : history) {
        if (!point.is_accepted || !point.measurement.has_pairs()) continue;
        if (!is_same.contains(point.job)) is_same[point.job] = HadSameOldSide(point.job);
        if (is_same[point.job]) {
          reference.accepted = std::max(0.0, metric.WorseningOf(point.measurement.pairs().change()));
        }
      }
    });
  }

  bool HadSameOldSide(JobId job) const {
    const std::optional<store::PastTask> task = store::TaskInJob(db_, key_, job, criteria_.run_name);
    if (!task || !criteria_.against) return false;
    const std::vector<store::AttemptRecord> turns = store::TurnsOf(db_, task->task);
    const auto old = std::ranges::find_if(turns.rbegin(), turns.rend(), &store::AttemptRecord::old_side);
    const auto then = old == turns.rend() ? std::nullopt : planning::CodeOf(db_, old->old_side);
    const auto now = planning::CodeOf(db_, criteria_.against->stage);
    if (!then || !now || !then->IsLike(*now) || then->setup.outputs != now->setup.outputs) return false;
    // Two builds of one commit seldom give the same bytes, so a build that says what it built is taken at its word.
    const auto digest = &v1::Artifact::digest;
    return !now->setup.outputs.empty() || std::ranges::equal(then->setup.inputs, now->setup.inputs, {}, digest, digest);
  }

  store::Database& db_;
  const Criteria& criteria_;
  const store::SeriesKey& key_;
  const std::string& card_model_;
  std::map<std::string, verdict::Metric> metrics_;
  std::map<MetricKey, verdict::Reference> references_;
};

}  // namespace

std::map<MetricKey, verdict::Reference> ReferencesOf(store::Database& db, const Criteria& criteria,
                                                     const store::SeriesKey& key, const std::string& card_model,
                                                     const std::set<MetricKey>& reported) {
  return ReferenceFinder(db, criteria, key, card_model).Find(reported);
}

Histories UsualHistories(store::Database& db, const store::SeriesKey& key, const std::string& card_model,
                         absl::Time before, const std::string& preferred) {
  // By name and submitter, since anyone can use any name.
  std::map<std::pair<std::string, std::string>, std::vector<store::PastTask>> names;
  for (store::PastTask& task : store::AnswersBefore(db, key, card_model, before, kTasksSearched)) {
    if (!task.is_rerun) names[{task.job_name, task.submitter}].push_back(std::move(task));
  }
  std::erase_if(names, [](const auto& name) { return name.second.size() < verdict::kValuesForLevel; });
  if (names.empty()) return {};
  const auto rank = [&](const auto& name) {
    const store::PastTask& oldest = name.second.back();
    return std::tuple(oldest.job_name != preferred, !store::IsSchedule(oldest.submitter), oldest.dated, oldest.job);
  };
  const std::vector<store::PastTask>& tasks = std::ranges::min_element(names, {}, rank)->second;
  HistoryReader reader(db, card_model, tasks.front().submitter);
  for (const store::PastTask& task : tasks) {
    if (!reader.Add(task)) break;
  }
  return std::move(reader).Finish();
}

}  // namespace harrow::judging

#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/verdict/assessment.h"
#include "coordinator/verdict/level.h"
#include "coordinator/verdict/turns.h"

// Whether a task's metrics have got worse: by pairs where its old side can be run, and otherwise by history.
namespace harrow::verdict {

struct OldSide {
  // For one that does not exist. No turn has it.
  static constexpr StageId kNoStage = -1;

  StageId stage = kNoStage;
  // "run base", or "job 7".
  std::string name;
  // Why it cannot be run. Empty if it can.
  std::string obstacle;
  bool needs_build = false;
};

// What is known of one metric of one case.
struct Reference {
  std::optional<v1::Level> level;
  // If its last result was slower: the first job in a row that was.
  JobId slow_since = 0;
  // That is more than one bad night: pairs confirmed it, or it has lasted.
  bool is_known_slow = false;
  // A level that is only another name's guess does not say which metrics there should be.
  bool is_required = false;
  // Against a run: the worsening that has been accepted.
  double accepted = 0;

  // From the latest point of its own history.
  void Follow(const Point& last);
};

struct MetricBackground {
  JobId job = 0;
  size_t tasks_in_job = 1;
  std::map<std::string, Metric> metrics;
  // By case and metric.
  std::map<std::pair<std::string, std::string>, Reference> references;
  // What every metric is measured in turns with, if anything.
  std::optional<OldSide> against;
  // The task as a job that set a level ran it.
  std::function<OldSide(JobId)> old_side_in;
  // It is measured in pairs although it is no suspect, to test the geomean of its variant.
  bool is_sampled = false;
};

struct MetricJudgement {
  // By case. The verdict is `slower`, `missing` or `ok`, as it would be if the task ended now.
  std::map<std::string, Assessment> cases;
  // What would settle more: a turn, or else just another attempt.
  std::optional<NextTurn> turn;
  bool wants_repeat = false;
};

MetricJudgement JudgeMetrics(std::span<const Turn> turns, const MetricBackground& background);

}  // namespace harrow::verdict

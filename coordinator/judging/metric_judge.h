#pragma once

#include <span>

#include "coordinator/judging/criteria.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/slowdown.h"
#include "coordinator/verdict/task.h"

namespace harrow::judging {

// `records` and `attempts` are the task's own, one for one. The turns of its old sides are read here.
verdict::MetricJudgement JudgeMetricsOf(store::Database& db, const Criteria& criteria, TaskId task,
                                        const store::TaskSpec& spec, std::span<const store::AttemptRecord> records,
                                        std::span<const verdict::Attempt> attempts);

}  // namespace harrow::judging

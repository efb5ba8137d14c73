#pragma once

#include <optional>
#include <vector>

#include "coordinator/judging/criteria.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/absence.h"
#include "coordinator/verdict/case.h"
#include "coordinator/verdict/task.h"

namespace harrow::judging {

struct Conclusion {
  TaskId task = 0;
  // The one that decides, with the message for the task.
  store::AttemptRecord attempt;
  verdict::Judgement judgement;
  verdict::Absences absences;
};

void StoreConclusion(store::Database& db, const Criteria& criteria, const Conclusion& conclusion);

// A task whose attempts have all ended, with what was known about it before.
class TaskJudge {
 public:
  // Voided attempts are left out.
  TaskJudge(store::Database& db, const Criteria& criteria, TaskId task);

  // Whether any attempt got further than a transient error.
  bool HasEvidence() const;
  bool WantsRerun() const;
  // The only ones that its rerun need have. None for all.
  Names CasesToRerun() const;
  // What it wants if not that.
  std::optional<verdict::NextTurn> NextTurn() const;
  // Whether its last attempt had an error or a new failure, also one that repeats the last job's: the same dead card
  // may have caused both.
  bool WasSurprised() const;
  // Whether its last attempt ended as was known, and in no way that neighbours on its card could have brought about.
  bool IsRoutine() const;
  // Stores the task's result, and returns its verdict. There must be an attempt.
  v1::Verdict Conclude() const;
  // The half of that which only reads.
  Conclusion Decide() const;

 private:
  store::Database& db_;
  const Criteria& criteria_;
  TaskId task_;
  store::TaskSpec spec_;
  std::vector<store::AttemptRecord> records_;
  std::vector<verdict::Attempt> attempts_;
  verdict::Background background_;
  verdict::MetricJudgement metrics_;
};

struct Ruling {
  bool wants_rerun = false;
  bool is_surprising = false;
  std::optional<verdict::NextTurn> turn;
  // The last attempt shared its card, and has been voided for that.
  bool is_voided = false;
  // That is the task's result.
  bool has_new_failure = false;
};

// Stores the task's result, unless it should run again.
Ruling JudgeTask(store::Database& db, const Criteria& criteria, TaskId task);
// The same, for a task whose attempt has just ended with a footprint. It also learns from that.
Ruling JudgeMeasuredTask(store::Database& db, const Criteria& criteria, TaskId task);

}  // namespace harrow::judging

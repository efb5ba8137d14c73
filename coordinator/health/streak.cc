#include "coordinator/health/streak.h"

#include <algorithm>

#include "common/model/words.h"

namespace harrow::health {

Sign SignOf(const v1::Report& report) {
  if (report.outcome() == v1::OUTCOME_PASS ||
      std::ranges::count(report.cases(), v1::OUTCOME_PASS, &v1::Case::outcome) > 0) {
    return Sign::kAlive;
  }
  // Other transient errors are the agent's or the network's.
  if (report.transient()) return report.asked_to_try_again() ? Sign::kFailure : Sign::kNone;
  return IsFailure(report.outcome()) || report.outcome() == v1::OUTCOME_ERROR ? Sign::kFailure : Sign::kNone;
}

void Streak::AddFailure(TaskId task, bool is_explained) {
  ++length_;
  if (!is_explained && std::ranges::count(unexplained_, task) == 0) unexplained_.push_back(task);
}

bool Streak::AddOpinion(TaskId task, bool has_passed) {
  constexpr size_t kMaxPatience = 100;
  if (std::ranges::count(unexplained_, task) == 0) return false;
  if (has_passed) {
    witness_ = task;
  } else if (IsOverdue()) {
    unexplained_.clear();
    witness_.reset();
    patience_ = std::min(2 * patience_, kMaxPatience);
  } else {
    std::erase(unexplained_, task);
  }
  return true;
}

}  // namespace harrow::health

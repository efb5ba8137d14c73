#include "coordinator/health/streak.h"

#include <algorithm>

#include "common/model/words.h"

namespace harrow::health {
namespace {

// It bounds `wait_after` too, or a streak could never be overdue.
constexpr size_t kMaxUnexplained = 100;

}  // namespace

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
  ++length;
  if (!is_explained && std::ranges::count(unexplained, task) == 0) unexplained.push_back(task);
  if (unexplained.size() > kMaxUnexplained) unexplained.erase(unexplained.begin());
}

bool Streak::AddOpinion(TaskId task, bool has_passed) {
  if (std::ranges::count(unexplained, task) == 0) return false;
  if (has_passed) {
    witness = task;
  } else if (IsOverdue()) {
    unexplained.clear();
    witness.reset();
    wait_after = std::min(2 * wait_after, kMaxUnexplained);
  } else {
    std::erase(unexplained, task);
  }
  return true;
}

}  // namespace harrow::health

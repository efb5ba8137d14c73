#pragma once

#include <span>
#include <string>

#include "coordinator/judging/criteria.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/history.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/case.h"
#include "coordinator/verdict/task.h"

// Looks up what was known about a task before it ran.
namespace harrow::judging {

// Only what these attempts call for is read, so a plain pass costs next to nothing. `witness` is the attempt whose
// device decides which expectations and which history apply.
verdict::Background BackgroundOf(store::Database& db, const Criteria& criteria, const store::TaskSpec& task,
                                 const store::AttemptRecord& witness, std::span<const verdict::Attempt> attempts);

// The attempt's device and its agent's labels, as expectations and runners name them.
Values FactsAt(const store::AttemptContext& context, const std::string& agent);

}  // namespace harrow::judging

#pragma once

#include "coordinator/bisection/step.h"

namespace harrow::bisection {

// Takes one of the step's searches as far as it can go: until it waits for a job, or has ended. It may add launches to
// the step, and further searches.
void AdvanceSearch(store::Database& db, const store::JobRecord& job, Step& step, plan::Search& search);

}  // namespace harrow::bisection

#pragma once

#include <string>
#include <vector>

#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

// How many devices each task gets, or how much of one.
namespace harrow::planning {

// Fills in each task's size, from what its suite asks for and what it has been seen to take.
void SizeTasks(store::Database& db, const plan::SuiteSpec& suite, const std::string& arch,
               std::vector<store::TaskSpec>& tasks);

}  // namespace harrow::planning

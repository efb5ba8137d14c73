#pragma once

#include "coordinator/scheduler/work.h"
#include "coordinator/store/sql/database.h"

namespace harrow::judging {

// Where and how a task that has had an attempt should have its next.
scheduler::Rerun RerunOf(store::Database& db, TaskId task);

}  // namespace harrow::judging

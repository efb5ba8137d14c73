#pragma once

#include <span>

#include "coordinator/judging/criteria.h"
#include "coordinator/store/history.h"
#include "coordinator/verdict/absence.h"

// Holds tasks to the cases that they ran before.
namespace harrow::judging {

// `rows` are those of the attempt that decides the task.
verdict::Absences AbsencesOf(store::Database& db, const Criteria& criteria, const store::SeriesKey& key,
                             std::span<const v1::Case> rows, const verdict::Expected& expected);

// For a model that is no longer discovered: all that it is held to, less what has been accepted.
std::vector<verdict::LostCase> CasesGoneWith(store::Database& db, const Criteria& criteria,
                                             const store::SeriesKey& key);

// Once all the run's tasks have ended: takes back the loss of each case that has turned up in another of them.
void FindMovedCases(store::Database& db, RunId run);

}  // namespace harrow::judging

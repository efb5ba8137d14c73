#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string_view>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "coordinator/verdict/assessment.h"

// The result rows of attempts. Most are reported by the harness; judging infers a few more.
namespace harrow::store {

// A case that is already there stays as it is.
void PutCase(Database& db, int64_t attempt, uint32_t number, const v1::Case& row);
void PutCases(Database& db, int64_t attempt, uint32_t first, const google::protobuf::RepeatedPtrField<v1::Case>& cases);
void DeleteCasesFrom(Database& db, int64_t attempt, uint32_t first);
uint32_t CountCasesOf(Database& db, int64_t attempt);
bool HasReportedNamedCase(Database& db, int64_t attempt);

// These two give reported cases, without their seconds.
std::vector<v1::Case> CasesOf(Database& db, int64_t attempt);
std::vector<v1::Case> FailuresOf(Database& db, int64_t attempt, const Names& and_these = {});

// The reported cases, with their seconds and models too.
std::vector<v1::Case> TimedCasesOf(Database& db, int64_t attempt);

// Absent if none of them is timed.
std::optional<double> SecondsOfCases(Database& db, int64_t attempt);

// Every case in order, inferred ones too, without holding them all.
void ForEachCase(Database& db, int64_t attempt, absl::FunctionRef<void(std::string_view, v1::Outcome)> visit);

void SetCaseVerdict(Database& db, int64_t attempt, size_t number, const verdict::Assessment& assessment);
void AddInferredCase(Database& db, int64_t attempt, size_t number, const v1::Case& row,
                     const verdict::Assessment& assessment);
// Undoes those two, in all the task's attempts.
void ForgetVerdicts(Database& db, TaskId task);

}  // namespace harrow::store

#pragma once

#include <string>

#include "cli/output/record.h"
#include "harrow/v1/history.pb.h"

// As job_records.h, for what looks across results.
namespace harrow::cli {

// "pass", "compilation", "timeout", or a metric's value. Empty if the job does not have the case.
std::string OldWord(const v1::Change& change);
std::string NewWord(const v1::Change& change);

// One object, with an array for each kind of change.
Record RecordOf(const v1::CompareJobsResponse& comparison);
Record RecordOf(const v1::Change& change);
Record RecordOf(const v1::Cause& cause);
Record RecordOf(const v1::Series& series, const v1::Series::Entry& entry);
Record RecordOf(const v1::FlakyCase& flaky);

}  // namespace harrow::cli

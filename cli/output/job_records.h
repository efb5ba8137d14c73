#pragma once

#include <string>

#include "cli/output/record.h"
#include "harrow/v1/farm.pb.h"

// The JSON and CSV that programs read. Fields may be added here, but never renamed or removed.
namespace harrow::cli {

Record RecordOf(const v1::Job& job);
Record DetailedRecordOf(const v1::Job& job);
Record RecordOf(const v1::Result& result);
Record RecordOf(const v1::Attempt& attempt);
Record RecordOf(const v1::Attempt& attempt, const v1::Artifact& artifact);

// For the records that hold these.
nlohmann::ordered_json AttemptJson(const v1::Attempt& attempt);
nlohmann::ordered_json ResultJson(const v1::Result& result);

}  // namespace harrow::cli

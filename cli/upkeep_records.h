#pragma once

#include "cli/output/record.h"
#include "harrow/v1/admin.pb.h"

// As records.h, for the coordinator's upkeep.
namespace harrow::cli {

Record RecordOf(const v1::AuditEntry& entry);
Record RecordOf(const v1::CheckIntegrityResponse& findings);

}  // namespace harrow::cli

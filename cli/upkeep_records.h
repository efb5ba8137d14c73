#pragma once

#include "cli/output/record.h"
#include "harrow/v1/admin.pb.h"

// As records.h, for what admins look after.
namespace harrow::cli {

Record RecordOf(const v1::AuditEntry& entry);
Record RecordOf(const v1::CheckIntegrityResponse& findings);
Record RecordOf(const v1::PoolStatus& status);

}  // namespace harrow::cli

#include "cli/upkeep_records.h"

#include "cli/json.h"

namespace harrow::cli {

Record RecordOf(const v1::AuditEntry& entry) {
  return Record({{"time", TimeJson(entry.time())},
                 {"actor", entry.actor()},
                 {"action", entry.action()},
                 {"subject", entry.subject()},
                 {"detail", entry.detail()}});
}

Record RecordOf(const v1::CheckIntegrityResponse& findings) {
  return Record({{"jobs", findings.jobs()}, {"blobs", findings.blobs()}, {"problems", TextsJson(findings.problems())}});
}

}  // namespace harrow::cli

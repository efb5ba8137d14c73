#include "coordinator/api/maintenance.h"

#include "coordinator/maintenance/backup.h"
#include "coordinator/maintenance/integrity.h"

namespace harrow::api {

v1::CreateBackupResponse CreateBackup(const Call& call, const v1::CreateBackupRequest& request) {
  const maintenance::Backup backup = maintenance::MakeBackup(call.chores, request.directory(), call.audit);
  v1::CreateBackupResponse response;
  response.set_directory(backup.directory);
  response.set_bytes(backup.bytes);
  return response;
}

v1::CheckIntegrityResponse CheckIntegrity(const Call& call, const v1::CheckIntegrityRequest& /*request*/) {
  return maintenance::CheckIntegrity(call.chores);
}

}  // namespace harrow::api

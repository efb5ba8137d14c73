#include "coordinator/api/maintenance.h"

#include "coordinator/maintenance/backup.h"
#include "coordinator/maintenance/deletion.h"
#include "coordinator/maintenance/integrity.h"
#include "coordinator/store/job_names.h"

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

v1::DeleteJobResponse DeleteJob(const Call& call, const v1::DeleteJobRequest& request) {
  const JobId job =
      call.data.Read([&](store::Database& db) { return store::ResolveJob(db, request.job(), call.caller.name); });
  call.audit.subject = JobSubject(job);
  v1::DeleteJobResponse response;
  for (const std::string& backup : maintenance::DeleteJob(call.chores, job, call.audit)) response.add_backups(backup);
  return response;
}

}  // namespace harrow::api

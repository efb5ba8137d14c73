#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/admin.pb.h"

// The calls about backups, integrity and deletion.
namespace harrow::api {

v1::CreateBackupResponse CreateBackup(const Call& call, const v1::CreateBackupRequest& request);
v1::CheckIntegrityResponse CheckIntegrity(const Call& call, const v1::CheckIntegrityRequest& request);
v1::DeleteJobResponse DeleteJob(const Call& call, const v1::DeleteJobRequest& request);

}  // namespace harrow::api

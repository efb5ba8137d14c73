#pragma once

#include "coordinator/maintenance/chores.h"
#include "coordinator/store/access/audit.h"

namespace harrow::maintenance {

// Removes a job's records, logs and artifacts, and leaves no trace of them in the data directory but for its backups.
// Returns the backups that still hold the job.
Names DeleteJob(Chores& chores, JobId job, const store::AuditRecord& audit);

}  // namespace harrow::maintenance

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/storage/v1/bisection.pb.h"

namespace harrow::store {

struct BisectionRecord {
  JobId job = 0;
  bool is_running = false;
  // If somebody has asked it to stop.
  std::string stop_reason;
  storage::v1::Bisection progress;
};

std::optional<BisectionRecord> FindBisection(Database& db, JobId job);
// Oldest first.
std::vector<JobId> JobsBeingBisected(Database& db);
// The jobs that the coordinator has made for it.
std::vector<JobId> TrialsOfBisection(Database& db, JobId job);

void PutBisection(Database& db, const BisectionRecord& bisection);
// It leaves the stored `stop_reason`, which may be newer.
void UpdateBisection(Database& db, const BisectionRecord& bisection);

}  // namespace harrow::store

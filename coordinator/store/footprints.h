#pragma once

#include <optional>
#include <string>

#include "coordinator/store/history.h"
#include "harrow/v1/agent.pb.h"

// What tasks are known to take of a card and its host.
namespace harrow::store {

struct KnownFootprint {
  v1::Footprint taken;
  // The task must run alone before it shares a card again.
  bool is_stale = false;
};

std::optional<KnownFootprint> FindFootprint(Database& db, const SeriesKey& key, const std::string& arch);
// It goes when the job is deleted.
void PutFootprint(Database& db, const SeriesKey& key, const std::string& arch, JobId job, const KnownFootprint& known);

// Whether the task's latest result has one of these metrics.
bool LastReportedAny(Database& db, const SeriesKey& key, const Names& metrics);
// The same of any attempt of this task.
bool HasReportedAny(Database& db, TaskId task, const Names& metrics);

}  // namespace harrow::store

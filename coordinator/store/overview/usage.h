#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/agent.pb.h"

// When devices were online, and what ran on them.
namespace harrow::store {

struct Period {
  absl::Time start;
  absl::Time end;

  Period Within(const Period& other) const { return {std::max(start, other.start), std::min(end, other.end)}; }
  double Seconds() const { return std::max(0.0, absl::ToDoubleSeconds(end - start)); }
};

void OpenOnlineSpans(Database& db, const std::string& agent, const v1::Hello& hello, absl::Time now);
void CloseOnlineSpans(Database& db, const std::string& agent, absl::Time now);
// Now and then, so that those which a crash leaves open can be closed about where they ended.
void ExtendOnlineSpans(Database& db, absl::Time now);
void CloseAbandonedSpans(Database& db);

// Absent until an agent has connected to a coordinator that keeps them.
std::optional<absl::Time> StartOfOnlineSpans(Database& db);
// Summed over the devices, by card model. The period must not reach into the future.
std::map<std::string, double> OnlineSeconds(Database& db, const Period& period);

// Without imports.
std::vector<JobId> JobsInPeriod(Database& db, const Period& period);

struct DeviceUse {
  std::string agent;
  std::string device;
  std::string card_model;
  StageId stage = 0;
  // From its assignment to its report, and the part of that in which its process ran.
  Period lease;
  Period period;
};
// One for each device of each of the job's attempts, oldest first. One that is under way ends `now`.
void ForEachDeviceUse(Database& db, JobId job, absl::Time now, absl::FunctionRef<void(const DeviceUse&)> visit);

}  // namespace harrow::store

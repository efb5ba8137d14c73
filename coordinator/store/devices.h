#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/health/streak.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/farm.pb.h"

// Devices that keep failing, are suspect or are quarantined, and what follows from that for their attempts. These
// records go with their agent.
namespace harrow::store {

struct UnhealthyDevice {
  std::string agent;
  std::string device;
  v1::DeviceState state = v1::DEVICE_STATE_SUSPECT;
  std::string reason;
  absl::Time since;
  // Absent if an admin took it out.
  std::optional<absl::Time> probe_at;
  int failed_probes = 0;

  // It is back from a quarantine without a probe, so its failures do not count yet.
  bool IsOnProbation() const { return state == v1::DEVICE_STATE_SUSPECT && failed_probes > 0; }
};

void PutUnhealthyDevice(Database& db, const UnhealthyDevice& device);
void DeleteUnhealthyDevice(Database& db, const std::string& agent, const std::string& device);
std::vector<UnhealthyDevice> UnhealthyDevices(Database& db);

void PutStreak(Database& db, const std::string& agent, const std::string& device, const health::Streak& streak);
std::optional<health::Streak> FindStreak(Database& db, const std::string& agent, const std::string& device);
// Returns whether there was one.
bool DeleteStreak(Database& db, const std::string& agent, const std::string& device);
// Each as its agent and its id.
std::vector<std::pair<std::string, std::string>> DevicesWithStreaks(Database& db);

struct ProbeModel {
  TaskId task = 0;
  // Of the attempt that passed.
  uint32_t number = 0;
  double seconds = 0;
  // Its devices besides the first.
  uint32_t peers = 0;
};
// Of the stage's tasks that lately passed on other devices: the quickest, of those that took the fewest devices and
// attempts.
std::optional<ProbeModel> FindProbeModel(Database& db, JobId job, StageId stage, const std::string& agent,
                                         const std::string& device);

// The agent's devices that lately passed a task of the job, and have failed none since.
Names ProvenDevices(Database& db, JobId job, const std::string& agent);

// Voids the device's failures and errors in the stage, and returns their tasks. A task that has been through
// `max_devices` such devices keeps its failure: it is more likely what ruins them.
std::vector<TaskId> VoidFailures(Database& db, JobId job, StageId stage, const std::string& agent,
                                 const std::string& device, int max_devices);

// Probes do not outlive the coordinator that started them.
void AbandonProbes(Database& db, absl::Time now);

}  // namespace harrow::store

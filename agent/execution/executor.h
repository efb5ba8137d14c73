#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/execution/attempt.h"
#include "agent/health/card_monitor.h"
#include "agent/storage/disk_monitor.h"

namespace harrow::agent {

// Runs attempts on this host. It leaves each device clean, and keeps the host's faults from being taken for a model's.
// It knows nothing of the coordinator.
class Executor {
 public:
  // Called from any thread, with what no report carries.
  struct Listener {
    std::function<void(const std::string& reason)> on_pause_change;
    // Perhaps with no trouble, if only OccupiedDevices may have changed.
    std::function<void(const Troubles&)> on_card_check;
  };

  // First ends the processes and containers that the last agent left.
  Executor(const HostSettings& settings, const std::vector<AttemptFolder>& recovered, FetchBlob fetch,
           PinImage pin_image, Listener listener);

  // Whatever goes wrong is in the report.
  v1::Report Run(const Attempt& attempt);

  // The report on an attempt that the last agent did not finish.
  v1::Report Recover(const v1::Assignment& assignment);

  // What the agent should state. It changes if an attempt finds that only another engine works.
  std::string container_engine() const { return engines_.name(); }

  Values OccupiedDevices() { return cards_.OccupiedDevices(); }
  void HideFarmData(const fs::path& folder) { confinement_.HideIfFarmData(folder); }
  void SetActiveJobs(std::set<JobId> jobs) { host_cache_.SetActiveJobs(std::move(jobs)); }

  // To be held until an attempt's folder is gone, or its scratch files could cost the host its cache.
  std::shared_lock<std::shared_mutex> UseCache() { return disks_.UseCache(); }

  // Tells the listener of any reason to take no work.
  void CheckHost();
  // Each runs until `stop`.
  void MonitorDisks(const StopFlag& stop);
  void MonitorCards(const StopFlag& stop);

 private:
  using Trees = std::map<AttemptId, std::unique_ptr<ProcessTree>>;

  Trees EndLeftovers(const std::vector<AttemptFolder>& recovered) const;
  absl::Duration TimeUntilCardCheck();
  // Those of its devices that this host has.
  std::vector<v1::Device> DevicesOf(const v1::Assignment& assignment) const;
  v1::Report TryToRun(const Attempt& attempt, std::span<const v1::Device> devices, ProcessTree& tree);
  // Empty unless another program has one of the devices.
  std::string OccupationOf(std::span<const v1::Device> devices);
  void Release(const v1::Device& device, const v1::Assignment& assignment, const std::shared_ptr<ProcessTree>& tree,
               v1::Report& report);

  const HostSettings& settings_;
  Listener listener_;
  Containment containment_;
  // Before the host cache clears away what they work on, and before the cards' idle memory is measured.
  Trees leftovers_;
  HostCache host_cache_;
  SuiteVerifier suites_;
  EngineSelector engines_;
  Images images_;
  Confinement confinement_;
  MemoryGuard memory_;
  CardMonitor cards_;
  CardMeter meter_;
  HostResources host_;
  DiskMonitor disks_;
};

}  // namespace harrow::agent

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/card_watch.h"
#include "agent/disk_watch.h"
#include "agent/executor.h"

namespace harrow::agent {

// The host, as a place to run attempts: it leaves each device clean, and keeps the host's faults from being taken for a
// model's. It knows nothing of the coordinator.
class Workplace {
 public:
  // Called from any thread, with what no report carries.
  struct Listener {
    std::function<void(const std::string& reason)> on_pause_change;
    std::function<void(const Troubles&)> on_troubles;
  };

  // First ends the processes that the last agent left.
  Workplace(const Settings& settings, const std::vector<SpoolEntry>& recovered, Fetch fetch, Listener listener);

  // Whatever goes wrong is in the report.
  v1::Report Run(const Commission& commission);

  // The report on an attempt that the last agent did not finish.
  v1::Report Recover(const v1::Assignment& assignment);

  void SetActiveJobs(std::set<JobId> jobs) { storehouse_.SetActiveJobs(std::move(jobs)); }

  // To be held until an attempt's folder is gone, or its scratch files could cost the host its cache.
  std::shared_lock<std::shared_mutex> UseCache() { return disks_.UseCache(); }

  void CheckDisks() { disks_.Check(); }
  // Each runs until `stop`.
  void WatchDisks(const StopFlag& stop);
  void WatchCards(const StopFlag& stop);

 private:
  using Trees = std::map<AttemptId, std::unique_ptr<ProcessTree>>;

  Trees EndLeftovers(const std::vector<SpoolEntry>& recovered) const;
  const v1::Device* DeviceOf(const v1::Assignment& assignment) const;
  v1::Report TryToExecute(const Commission& commission, const v1::Device& device, ProcessTree& tree);
  void ExcuseIfDiskWasFull(v1::Report& report, absl::Time start);
  void Release(const v1::Device& device, const v1::Assignment& assignment, std::unique_ptr<ProcessTree> tree,
               v1::Report& report);

  const Settings& settings_;
  Listener listener_;
  Containment containment_;
  // Before the storehouse clears away what they work on, and before the cards' idle memory is measured.
  Trees leftovers_;
  Storehouse storehouse_;
  Workshop workshop_;
  CardWatch cards_;
  DiskWatch disks_;
};

}  // namespace harrow::agent

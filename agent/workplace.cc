#include "agent/workplace.h"

#include <algorithm>

#include "agent/execution/conclusion.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow::agent {
namespace {

constexpr absl::Duration kDiskCheckInterval = absl::Seconds(1);

Values EnvironmentForTasks(const Settings& settings) {
  Values environment = CurrentEnvironment();
  if (const std::optional<Account>& user = settings.task_user) {
    environment["HOME"] = user->home;
    environment["USER"] = environment["LOGNAME"] = user->name;
  } else if (!environment.contains("HOME")) {
    fs::create_directories(settings.data / "home");
    environment["HOME"] = settings.data / "home";
  }
  return environment;
}

}  // namespace

Workplace::Workplace(const Settings& settings, const std::vector<SpoolEntry>& recovered, Fetch fetch, Listener listener)
    : settings_(settings),
      listener_(std::move(listener)),
      containment_(settings.containment, settings.data),
      leftovers_(EndLeftovers(recovered)),
      storehouse_(settings.data / "store", settings.storage_limit_bytes),
      workshop_{.settings = settings,
                .storehouse = storehouse_,
                .fetch = std::move(fetch),
                .inherited_environment = EnvironmentForTasks(settings)},
      cards_(settings.devices, settings.discovery),
      disks_(settings, storehouse_, listener_.on_pause_change) {}

// Returns those that would not die.
Workplace::Trees Workplace::EndLeftovers(const std::vector<SpoolEntry>& recovered) const {
  const absl::Duration patience = KillPatience(settings_.grace_period);
  for (const auto& tree : containment_.ExistingTrees()) tree->Kill(patience);
  Trees survivors;
  for (const SpoolEntry& entry : recovered) {
    std::unique_ptr<ProcessTree> tree = RecoverTree(entry.tree_record());
    if (tree) tree->Kill(patience);
    if (tree && !tree->IsEmpty()) survivors[entry.id()] = std::move(tree);
    if (const std::optional<v1::Assignment> assignment = entry.assignment();
        assignment && !assignment->image().empty()) {
      const std::optional<std::string> problem = Container(settings_.container_engine, *assignment).Remove();
      if (problem) log::Warning("the container of attempt {} may still run: {}", entry.id(), *problem);
    }
  }
  return survivors;
}

v1::Report Workplace::Run(const Commission& commission) {
  const v1::Device* device = DeviceOf(commission.assignment);
  if (device == nullptr) return TransientError("the agent has no such device");
  const absl::Time start = SteadyNow();
  cards_.Occupy(device->id());
  std::unique_ptr<ProcessTree> tree =
      containment_.NewTree(commission.entry.id(), commission.assignment.memory_limit_bytes() > 0);
  v1::Report report = TryToExecute(commission, *device, *tree);
  ExcuseIfDiskWasFull(report, start);
  Release(*device, commission.assignment, std::move(tree), report);
  return report;
}

v1::Report Workplace::Recover(const v1::Assignment& assignment) {
  v1::Report report = TransientError("the agent died while the attempt ran");
  report.set_lost_with_host(true);
  const auto survivors = leftovers_.find(assignment.attempt_id());
  if (const v1::Device* device = DeviceOf(assignment); device != nullptr && survivors != leftovers_.end()) {
    Release(*device, assignment, std::move(survivors->second), report);
  }
  return report;
}

void Workplace::WatchDisks(const StopFlag& stop) {
  while (!stop.Await(kDiskCheckInterval)) disks_.Check();
}

void Workplace::WatchCards(const StopFlag& stop) {
  do {
    for (const v1::Device& device : settings_.devices) {
      if (stop.IsRaised()) return;
      try {
        if (const Troubles troubles = cards_.Patrol(device.id()); !troubles.empty()) listener_.on_troubles(troubles);
      } catch (const std::exception& failure) {
        log::Warning("cannot check device {}: {}", device.id(), failure.what());
      }
    }
  } while (!stop.Await(settings_.health_interval));
}

const v1::Device* Workplace::DeviceOf(const v1::Assignment& assignment) const {
  const auto found = std::ranges::find_first_of(settings_.devices, assignment.device_ids(), {}, &v1::Device::id);
  return found == settings_.devices.end() ? nullptr : &*found;
}

v1::Report Workplace::TryToExecute(const Commission& commission, const v1::Device& device, ProcessTree& tree) try {
  commission.entry.RecordStart(commission.assignment);
  if (commission.assignment.kind() == v1::ATTEMPT_KIND_PROBE) {
    if (const std::string objection = cards_.Objection(device.id()); !objection.empty()) {
      return PlainReport(v1::OUTCOME_FAIL, objection);
    }
  }
  return Execute(workshop_, commission, device, tree);
} catch (const std::exception& failure) {
  return TransientError(ValidUtf8(fmt::format("agent {}: {}", commission.agent, failure.what())));
}

// The check also comes before the report, so that the coordinator hears of a pause before it sends more work.
void Workplace::ExcuseIfDiskWasFull(v1::Report& report, absl::Time start) {
  disks_.Check();
  if (report.transient() || report.outcome() == v1::OUTCOME_PASS || report.outcome() == v1::OUTCOME_SKIP) return;
  const std::string shortage = disks_.ShortageSince(start);
  if (shortage.empty()) return;
  report.set_outcome(v1::OUTCOME_ERROR);
  report.set_transient(true);
  report.set_message(fmt::format("{}; {}", shortage, report.message()));
  report.clear_cases();
  report.clear_artifacts();
  report.clear_outputs();
}

void Workplace::Release(const v1::Device& device, const v1::Assignment& assignment, std::unique_ptr<ProcessTree> tree,
                        v1::Report& report) try {
  // Before those from the output, since the coordinator keeps the first reason and these say more.
  Troubles troubles = cards_.Release(device.id(), SubjectOf(assignment), std::move(tree));
  troubles.insert(troubles.end(), report.troubles().begin(), report.troubles().end());
  for (const v1::DeviceTrouble& trouble : troubles) log::Warning("device {}: {}", device.id(), trouble.reason());
  report.mutable_troubles()->Assign(troubles.begin(), troubles.end());
} catch (const std::exception& failure) {
  log::Warning("cannot check device {}: {}", device.id(), failure.what());
}

}  // namespace harrow::agent

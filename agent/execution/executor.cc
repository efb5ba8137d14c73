#include "agent/execution/executor.h"

#include <unistd.h>

#include <algorithm>

#include "agent/execution/container.h"
#include "agent/execution/report.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/supervision/recovery.h"

namespace harrow::agent {
namespace {

constexpr absl::Duration kDiskCheckInterval = absl::Seconds(1);

// A card that waits for another program should not wait much longer than that.
constexpr absl::Duration kOccupiedCheckInterval = absl::Seconds(5);

Values EnvironmentForTasks(const HostSettings& settings) {
  Values environment = CurrentEnvironment();
  if (const std::optional<Account>& user = settings.task_user) {
    environment["HOME"] = user->home;
    environment["USER"] = environment["LOGNAME"] = user->name;
  }
  return environment;
}

// Unless `trouble` is empty, a failure says nothing about the model.
void BlameHost(v1::Report& report, const std::string& trouble) {
  const bool has_failed = report.outcome() != v1::OUTCOME_PASS && report.outcome() != v1::OUTCOME_SKIP;
  if (trouble.empty() || report.transient() || !has_failed) return;
  report.set_outcome(v1::OUTCOME_ERROR);
  report.set_transient(true);
  report.set_message(fmt::format("{}; {}", trouble, report.message()));
  report.clear_cases();
  report.clear_artifacts();
  report.clear_outputs();
}

}  // namespace

Executor::Executor(const HostSettings& settings, const std::vector<AttemptFolder>& recovered, FetchBlob fetch,
                   PinImage pin_image, Listener listener)
    : settings_(settings),
      listener_(std::move(listener)),
      containment_(settings.containment, settings.storage.data),
      leftovers_(EndLeftovers(recovered)),
      host_cache_(settings.storage.data / "store", settings.storage.limit_bytes),
      engines_(settings.container_engines),
      images_(std::move(pin_image)),
      confinement_(settings.confinement, settings.account()),
      memory_(settings.discovery.host_root),
      cards_(settings.devices, settings.discovery),
      meter_(cards_),
      host_{.settings = settings,
            .host_cache = host_cache_,
            .suites = suites_,
            .engines = engines_,
            .images = images_,
            .confinement = confinement_,
            .memory = memory_,
            .meter = meter_,
            .fetch = std::move(fetch),
            .inherited_environment = EnvironmentForTasks(settings)},
      disks_(settings.storage, host_cache_, [this](const std::string& shortage) {
        if (confinement_.obstacle().empty()) listener_.on_pause_change(shortage);
      }) {
  log::Info("tasks are confined by {}", confinement_.description());
  confinement_.Hide(settings.storage.data);
  for (const fs::path& path : settings.private_paths) confinement_.Hide(path);
}

void Executor::CheckHost() {
  if (const std::string& obstacle = confinement_.obstacle(); !obstacle.empty()) {
    log::Warning("taking no work: {}", obstacle);
    listener_.on_pause_change(obstacle);
  }
  disks_.Check();
}

// Returns those that would not die.
Executor::Trees Executor::EndLeftovers(const std::vector<AttemptFolder>& recovered) const {
  const absl::Duration timeout = KillTimeout(settings_.grace_period);
  for (const auto& tree : containment_.ExistingTrees()) tree->Kill(timeout);
  Trees survivors;
  std::vector<v1::Assignment> with_images;
  for (const AttemptFolder& folder : recovered) {
    std::unique_ptr<ProcessTree> tree = RecoverTree(folder.tree_record());
    if (tree) tree->Kill(timeout);
    unlink(folder.temporary_link().c_str());
    if (tree && !tree->IsEmpty()) survivors[folder.id()] = std::move(tree);
    const std::optional<v1::Assignment> assignment = folder.assignment();
    if (assignment && !assignment->image().empty()) with_images.push_back(*assignment);
  }
  RemoveLeftoverContainers(settings_.container_engines, with_images);
  return survivors;
}

v1::Report Executor::Run(const Attempt& attempt) {
  const std::vector<v1::Device> devices = DevicesOf(attempt.assignment);
  if (devices.empty() || std::ssize(devices) < attempt.assignment.device_ids_size()) {
    return TransientError("the agent has no such device");
  }
  const absl::Time start = SteadyNow();
  for (const v1::Device& device : devices) cards_.Acquire(device.id());
  std::shared_ptr<ProcessTree> tree = containment_.NewTree(attempt.assignment.memory_limit_bytes() > 0);
  v1::Report report = TryToRun(attempt, devices, *tree);
  // Before the report, so that the coordinator hears of a pause before it sends more work.
  disks_.Check();
  BlameHost(report, disks_.ShortageSince(start));
  for (const v1::Device& device : devices) Release(device, attempt.assignment, tree, report);
  tree.reset();
  // The same for another program on the card.
  if (devices.front().has_card()) listener_.on_card_check({});
  BlameHost(report, OccupationOf(devices));
  return report;
}

v1::Report Executor::Recover(const v1::Assignment& assignment) {
  v1::Report report = TransientError("the agent died while the attempt ran");
  report.set_lost_with_host(true);
  if (auto survivors = leftovers_.extract(assignment.attempt_id())) {
    const std::shared_ptr<ProcessTree> tree = std::move(survivors.mapped());
    for (const v1::Device& device : DevicesOf(assignment)) {
      cards_.Acquire(device.id());
      Release(device, assignment, tree, report);
    }
  }
  return report;
}

void Executor::MonitorDisks(const StopFlag& stop) {
  while (!stop.Await(kDiskCheckInterval)) {
    confinement_.DropSpares();
    disks_.Check();
  }
}

void Executor::MonitorCards(const StopFlag& stop) {
  do {
    for (const v1::Device& device : settings_.devices) {
      if (stop.IsRaised()) return;
      try {
        listener_.on_card_check(cards_.CheckIdle(device.id()));
      } catch (const std::exception& failure) {
        log::Warning("cannot check device {}: {}", device.id(), failure.what());
      }
    }
  } while (!stop.Await(TimeUntilCardCheck()));
}

absl::Duration Executor::TimeUntilCardCheck() {
  return std::min(settings_.health_interval,
                  OccupiedDevices().empty() ? absl::InfiniteDuration() : kOccupiedCheckInterval);
}

std::vector<v1::Device> Executor::DevicesOf(const v1::Assignment& assignment) const {
  std::vector<v1::Device> devices;
  for (const std::string& id : assignment.device_ids()) {
    const auto found = std::ranges::find(settings_.devices, id, &v1::Device::id);
    if (found != settings_.devices.end()) devices.push_back(*found);
  }
  return devices;
}

v1::Report Executor::TryToRun(const Attempt& attempt, std::span<const v1::Device> devices, ProcessTree& tree) try {
  attempt.folder.RecordStart(attempt.assignment);
  if (const std::string occupation = OccupationOf(devices); !occupation.empty()) throw Unavailable("{}", occupation);
  // A probe tests the first of its devices.
  if (attempt.assignment.kind() == v1::ATTEMPT_KIND_PROBE) {
    if (const std::string fault = cards_.KnownFault(devices.front().id()); !fault.empty()) {
      return PlainReport(v1::OUTCOME_FAIL, fault);
    }
  }
  return RunAttempt(host_, attempt, devices, tree);
} catch (const std::exception& failure) {
  return TransientError(ValidUtf8(fmt::format("agent {}: {}", attempt.agent, failure.what())));
}

std::string Executor::OccupationOf(std::span<const v1::Device> devices) {
  const Values occupied = devices.front().has_card() ? OccupiedDevices() : Values();
  for (const v1::Device& device : devices) {
    if (occupied.contains(device.id())) {
      return fmt::format("device {} is occupied: {}", device.id(), occupied.at(device.id()));
    }
  }
  return "";
}

void Executor::Release(const v1::Device& device, const v1::Assignment& assignment,
                       const std::shared_ptr<ProcessTree>& tree, v1::Report& report) try {
  // Before those from the output, since the coordinator keeps the first reason and these say more.
  Troubles troubles = cards_.Release(device.id(), SubjectOf(assignment), tree);
  troubles.insert(troubles.end(), report.troubles().begin(), report.troubles().end());
  for (const v1::DeviceTrouble& trouble : troubles) {
    if (trouble.device_id() == device.id()) log::Warning("device {}: {}", device.id(), trouble.reason());
  }
  report.mutable_troubles()->Assign(troubles.begin(), troubles.end());
} catch (const std::exception& failure) {
  log::Warning("cannot check device {}: {}", device.id(), failure.what());
}

}  // namespace harrow::agent

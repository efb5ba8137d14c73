#include "agent/health/card_monitor.h"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <thread>

#include "agent/health/fault_signatures.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/sizes.h"
#include "common/base/times.h"

namespace harrow::agent {
namespace {

// An older reading is taken again before an attempt starts, since another program may have come meanwhile.
constexpr absl::Duration kFreshReading = absl::Seconds(1);
// A driver frees memory some time after the process has gone, and keeps a little for itself.
constexpr absl::Duration kTimeToFreeMemory = absl::Seconds(5);
constexpr absl::Duration kTimeToFreeEachGib = absl::Milliseconds(250);
constexpr uint64_t kLeakToleranceMib = 256;

devices::Vitals VitalsOf(const v1::Device& device, const devices::DiscoveryOptions& options) {
  if (device.vendor() == "nvidia") return devices::NvidiaVitals(device, options);
  if (device.vendor() == "amd") return devices::AmdVitals(device, options);
  if (device.vendor() == "intel") return devices::IntelVitals(device, options);
  return {};
}

bool HoldsTooMuch(const devices::Vitals& vitals, std::optional<uint64_t> idle_mib) {
  return vitals.used_mib && idle_mib && *vitals.used_mib > *idle_mib + kLeakToleranceMib;
}

v1::DeviceTrouble TroubleOf(const v1::Device& device, const std::string& reason, bool is_certain = false) {
  v1::DeviceTrouble trouble;
  trouble.set_device_id(device.id());
  trouble.set_reason(reason);
  trouble.set_is_certain(is_certain);
  return trouble;
}

// Without the function, which NVIDIA's driver leaves out.
bool MentionsCard(const std::string& line, const v1::Device& device) {
  return !device.pci().empty() &&
         absl::AsciiStrToLower(line).find(device.pci().substr(0, device.pci().find('.'))) != std::string::npos;
}

}  // namespace

CardMonitor::CardMonitor(const std::vector<v1::Device>& devices, devices::DiscoveryOptions options)
    : options_(std::move(options)), kernel_log_(options_.host_root) {
  const auto is_card = [](const v1::Device& device) { return device.has_card(); };
  if (!kernel_log_.problem().empty() && std::ranges::any_of(devices, is_card)) {
    log::Warning("{}", kernel_log_.problem());
  }
  for (const v1::Device& device : devices) cards_[device.id()].device = device;
  std::vector<std::jthread> readers;
  for (const v1::Device& device : devices) {
    if (device.vendor() == "cpu") continue;
    readers.emplace_back([this, &card = cards_.at(device.id())] {
      devices::Vitals vitals = Read(card.device);
      // The first CheckIdle finds it again, and reports it as new.
      vitals.defect.clear();
      Update(card, vitals, "");
    });
  }
}

void CardMonitor::Acquire(const std::string& device) {
  Card& card = cards_.at(device);
  const std::lock_guard entering(card.entrance);
  std::unique_lock lock(mutex_);
  ++card.tenants;
  ++card.attempts;
  if (++card.holders == 1 && card.idle_mib && card.defect.empty() && SteadyNow() - card.read_at > kFreshReading) {
    CheckBetweenAttempts(card, lock);
  }
}

Values CardMonitor::OccupiedDevices() {
  const std::lock_guard lock(mutex_);
  Values occupied;
  for (const auto& [id, card] : cards_) {
    if (card.occupied_mib == 0) continue;
    occupied[id] = fmt::format("another program holds {} of its {}", HumanSize(card.occupied_mib << 20),
                               HumanSize(card.device.memory_mib() << 20));
  }
  return occupied;
}

Troubles CardMonitor::Release(const std::string& device, const std::string& subject,
                              std::shared_ptr<ProcessTree> tree) {
  Card& card = cards_.at(device);
  std::string survivors_reason;
  if (tree && !tree->IsEmpty()) {
    survivors_reason =
        fmt::format("{} left a process that cannot be killed ({})", subject, fmt::join(tree->Members(), ", "));
  } else {
    tree.reset();
  }
  std::unique_lock lock(mutex_);
  // There is no use in waiting for memory that is known to be held.
  const bool is_last = --card.tenants == 0;
  const std::optional<uint64_t> idle_mib = is_last && card.leak.empty() && !tree ? card.idle_mib : std::nullopt;
  const uint64_t attempts = card.attempts;
  lock.unlock();
  devices::Vitals vitals = ReadOnceFreed(card, idle_mib, attempts);
  lock.lock();
  --card.holders;
  // What another attempt holds is no leak.
  if (!is_last || card.attempts != attempts) vitals.used_mib.reset();
  if (tree) {
    card.survivors = std::move(tree);
    card.survivors_reason = survivors_reason;
  }
  if (!card.device.pci().empty()) ReadKernelLog();
  Update(card, vitals, subject);
  Troubles troubles = OngoingTroubles(card);
  std::ranges::move(std::exchange(card.events, {}), std::back_inserter(troubles));
  return troubles;
}

std::string CardMonitor::KnownFault(const std::string& device) {
  Card& card = cards_.at(device);
  const devices::Vitals vitals = Read(card.device);
  const std::lock_guard lock(mutex_);
  ReadKernelLog();
  Update(card, vitals, "");
  // Such things are why it is probed, and must not be held against the probe.
  card.events.clear();
  const Troubles troubles = OngoingTroubles(card);
  return troubles.empty() ? "" : troubles.front().reason();
}

std::optional<uint64_t> CardMonitor::MibInUse(const std::string& device) {
  const Card& card = cards_.at(device);
  const std::optional<uint64_t> used_mib = Read(card.device).used_mib;
  const std::lock_guard lock(mutex_);
  if (!used_mib || !card.idle_mib) return std::nullopt;
  return *used_mib - std::min(*used_mib, *card.idle_mib);
}

Troubles CardMonitor::CheckIdle(const std::string& device) {
  Card& card = cards_.at(device);
  std::unique_lock lock(mutex_);
  if (card.holders > 0) return {};
  CheckBetweenAttempts(card, lock);
  return card.holders > 0 ? Troubles() : std::exchange(card.events, {});
}

void CardMonitor::CheckBetweenAttempts(Card& card, std::unique_lock<std::mutex>& lock) {
  const uint64_t attempts = card.attempts;
  lock.unlock();
  const devices::Vitals vitals = Read(card.device);
  lock.lock();
  if (card.attempts != attempts) return;
  const bool had_defect = !card.defect.empty();
  ReadKernelLog();
  Update(card, vitals, "");
  if (!had_defect && !card.defect.empty()) card.events.push_back(TroubleOf(card.device, card.defect, true));
}

// Without persistence mode, a call may have to start the driver first. So only a second one that hangs is a defect.
devices::Vitals CardMonitor::Read(const v1::Device& device) const {
  for (bool has_hung = false; true; has_hung = true) {
    try {
      return VitalsOf(device, options_);
    } catch (const DeadlineExceeded& hang) {
      if (has_hung) return {.defect = fmt::format("does not answer: {}", hang.what())};
    } catch (const std::exception& failure) {
      log::Warning("cannot check device {}: {}", device.id(), failure.what());
      return {.is_unknown = true};
    }
  }
}

// It stops waiting when the card gets another attempt.
devices::Vitals CardMonitor::ReadOnceFreed(const Card& card, std::optional<uint64_t> idle_mib, uint64_t attempts) {
  const v1::Device& device = card.device;
  const auto is_still_empty = [&] {
    const std::lock_guard lock(mutex_);
    return card.attempts == attempts;
  };
  devices::Vitals vitals = Read(device);
  const absl::Time deadline =
      SteadyNow() + kTimeToFreeMemory + kTimeToFreeEachGib * (vitals.used_mib.value_or(0) >> 10);
  while (HoldsTooMuch(vitals, idle_mib) && SteadyNow() < deadline && is_still_empty()) {
    absl::SleepFor(absl::Milliseconds(250));
    vitals = Read(device);
  }
  return vitals;
}

void CardMonitor::ReadKernelLog() {
  for (const std::string& line : kernel_log_.NewLines()) {
    const std::optional<Fault> fault = FindFault(line);
    if (!fault) continue;
    const std::string event = fmt::format("the kernel logged '{}'", fault->signature);
    for (auto& [id, card] : cards_) {
      if (MentionsCard(line, card.device) && std::ranges::count(card.events, event, &v1::DeviceTrouble::reason) == 0) {
        card.events.push_back(TroubleOf(card.device, event));
      }
    }
  }
}

// `subject` is what has just run, or "" if nothing has.
void CardMonitor::Update(Card& card, const devices::Vitals& vitals, const std::string& subject) {
  const std::string when = subject.empty() ? "" : fmt::format(" while {} ran", subject);
  for (const auto& [name, count] : vitals.errors) {
    if (const auto known = card.errors.find(name); known != card.errors.end() && count > known->second) {
      card.events.push_back(
          TroubleOf(card.device, fmt::format("{} rose from {} to {}{}", name, known->second, count, when)));
    }
    card.errors[name] = count;
  }
  card.read_at = SteadyNow();
  if (!vitals.is_unknown) card.defect = vitals.defect.empty() ? "" : "the card " + vitals.defect;
  if (card.survivors && card.survivors->IsEmpty()) card.survivors.reset();

  if (!vitals.used_mib) return;
  const bool is_occupied =
      !card.survivors && card.device.has_memory_mib() && *vitals.used_mib > card.device.memory_mib() / 4;
  card.occupied_mib = is_occupied ? *vitals.used_mib : 0;
  // So much outlasts no process, and what grows on an idle card is no leak of ours either.
  if (is_occupied || !HoldsTooMuch(vitals, card.idle_mib) || (subject.empty() && card.leak.empty())) {
    card.leak.clear();
    card.idle_mib = vitals.used_mib;
  } else if (card.leak.empty()) {
    const uint64_t leaked_mib = *vitals.used_mib - card.idle_mib.value_or(0);
    card.leak = fmt::format("{} left {} of the card's memory in use", subject, HumanSize(leaked_mib << 20));
  }
}

Troubles CardMonitor::OngoingTroubles(const Card& card) {
  Troubles troubles;
  if (card.survivors) troubles.push_back(TroubleOf(card.device, card.survivors_reason, true));
  if (!card.defect.empty()) troubles.push_back(TroubleOf(card.device, card.defect, true));
  if (!card.leak.empty()) troubles.push_back(TroubleOf(card.device, card.leak));
  return troubles;
}

}  // namespace harrow::agent

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "agent/devices/vitals.h"
#include "agent/health/kernel_log.h"
#include "common/supervision/process_tree.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::agent {

using Troubles = std::vector<v1::DeviceTrouble>;

// What the host knows of its devices' health. It only reports: the coordinator decides. Any thread may call.
class CardMonitor {
 public:
  // Takes the baselines.
  CardMonitor(const std::vector<v1::Device>& devices, devices::DiscoveryOptions options);

  // These two enclose each attempt, on each of its devices. `subject` names what ran, and `tree` is whatever is left of
  // its processes.
  void Acquire(const std::string& device);
  Troubles Release(const std::string& device, const std::string& subject, std::shared_ptr<ProcessTree> tree);

  // The devices of which other programs hold too much, each with what to tell people.
  Values OccupiedDevices();

  // Why an acquired device must fail a probe, or "".
  std::string KnownFault(const std::string& device);

  // What is used of the device's memory beyond that when it was last idle, if its driver says. It blocks.
  std::optional<uint64_t> MibInUse(const std::string& device);

  // Looks at an idle device, and returns what is new.
  Troubles CheckIdle(const std::string& device);

 private:
  struct Card {
    v1::Device device;
    // The attempts between Acquire and the end of Release, and of those the ones that are still before Release.
    int holders = 0;
    int tenants = 0;
    // Held through Acquire, so that no attempt starts while the first looks for other programs.
    std::mutex entrance;
    absl::Time read_at = absl::InfinitePast();
    // Tells CheckIdle that an attempt came and went while it was reading.
    uint64_t attempts = 0;

    // What other programs held at the last reading, if that is too much to work beside.
    uint64_t occupied_mib = 0;

    // The baselines.
    std::map<std::string, uint64_t> errors;
    std::optional<uint64_t> idle_mib;

    // Faults that last until they are seen to have ended.
    std::string defect;
    std::string leak;
    std::shared_ptr<ProcessTree> survivors;
    std::string survivors_reason;

    // What has happened since the last report.
    Troubles events;
  };

  // These two block, and so are called without the mutex.
  devices::Vitals Read(const v1::Device& device) const;
  devices::Vitals ReadOnceFreed(const Card& card, std::optional<uint64_t> idle_mib, uint64_t attempts);

  void ReadKernelLog();
  void CheckBetweenAttempts(Card& card, std::unique_lock<std::mutex>& lock);
  static void Update(Card& card, const devices::Vitals& vitals, const std::string& subject);
  static Troubles OngoingTroubles(const Card& card);

  devices::DiscoveryOptions options_;

  std::mutex mutex_;
  // All guarded by mutex_, but for the map's keys and each card's `device`, which never change.
  std::map<std::string, Card> cards_;
  KernelLog kernel_log_;
};

}  // namespace harrow::agent

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harrow/v1/farm.pb.h"
#include "tests/simulation/world.h"

namespace harrow::simulation {

inline constexpr absl::Duration kLeaseTimeout = absl::Seconds(10);

// What a model does on a sound card. Its name says which.
enum class Nature : std::uint8_t { kSound, kBroken, kKillsHost };
Nature NatureOf(std::string_view model);

struct HostPlan {
  std::string name;
  int cards = 1;
  bool has_probe = false;
  // The id of a device that fails everything at once, or empty.
  std::string dead_card;
  absl::Time card_recovers_at = absl::InfiniteFuture();
  bool fails_prepares = false;
};

struct JobPlan {
  v1::SubmitJobRequest request;
  absl::Duration submit_after;
  // From its submission.
  std::optional<absl::Duration> cancel_after;
  // Whether anything but the farm's faults can leave a task of it without a result.
  bool may_be_cut_short = false;
};

// What befalls a host, or the way to it.
enum class Blow : std::uint8_t { kDrop, kPartition, kKill, kPowerCut, kShutdown, kFullDisk, kAlarm };

// Each seed has only some kinds of fault, since one that is always there hides those that need peace to unfold.
struct Weather {
  absl::Duration length;
  std::vector<Blow> blows;
  absl::Duration longest_lull;
  // Percentages: of commits that change anything, and of messages.
  int crashes = 0;
  int delays = 0;
  int duplicates = 0;
};

struct Scenario {
  std::vector<HostPlan> hosts;
  std::vector<JobPlan> jobs;
  Weather weather;
};

Scenario DrawScenario(World& world);

std::string CardId(int card);

}  // namespace harrow::simulation

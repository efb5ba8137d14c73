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

inline constexpr uint32_t kCardMib = 8000;
// What a model holds of its card. One that is greedy outgrows what its suite declares, or what it took alone.
uint32_t HeldMib(std::string_view model, bool is_shared);
// The message of an attempt that would have gone otherwise alone.
inline constexpr std::string_view kCrowdedOut = "its neighbours took too much";

struct HostPlan {
  std::string name;
  int cards = 1;
  bool has_probe = false;
  // The id of a device that fails everything at once, or empty.
  std::string dead_card;
  absl::Time card_recovers_at = absl::InfiniteFuture();
  bool fails_prepares = false;
  // Its agent is of a release in which every task had one card to itself.
  bool is_old = false;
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
  // Jobs like this keep the farm full of small tasks, until all the others have ended.
  std::optional<JobPlan> filler;
  // The most cards that a task needs.
  int widest = 1;
};

Scenario DrawScenario(World& world);

std::string CardId(int card);

}  // namespace harrow::simulation

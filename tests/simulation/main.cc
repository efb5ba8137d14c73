#include <absl/strings/numbers.h>

#include <iostream>
#include <span>

#include "common/base/error.h"
#include "tests/simulation/simulation.h"

namespace harrow::simulation {
namespace {

constexpr std::string_view kUsage = R"(Drives the coordinator through faults on simulated time, and checks its promises.

Usage: harrow-simulation [--first SEED] [--seeds COUNT] [--trace] [--sabotage KIND]

  --first SEED     Where to start [1]
  --seeds COUNT    How many to play [1000]
  --trace          Print all that happens, and not only for the first seed that fails
  --sabotage KIND  Break the world, to see a check fail: lying-disk, rotting-disk, secretive-agent, terse-agent or
                   unobservant-agent

Example:
  harrow-simulation --first 42 --seeds 1 --trace
)";

struct Options {
  uint64_t first = 1;
  uint64_t seeds = 1000;
  bool traces = false;
  Sabotage sabotage = Sabotage::kNone;
};

Options ParseOptions(std::span<char*> words) {
  static const std::map<std::string_view, Sabotage> kSabotages = {{"lying-disk", Sabotage::kLyingDisk},
                                                                  {"rotting-disk", Sabotage::kRottingDisk},
                                                                  {"secretive-agent", Sabotage::kSecretiveAgent},
                                                                  {"terse-agent", Sabotage::kTerseAgent},
                                                                  {"unobservant-agent", Sabotage::kUnobservantAgent}};
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view option = words[i];
    if (option == "--trace") {
      options.traces = true;
      continue;
    }
    const char* value = ++i < words.size() ? words[i] : "";
    if (option == "--first" && absl::SimpleAtoi(value, &options.first)) continue;
    if (option == "--seeds" && absl::SimpleAtoi(value, &options.seeds)) continue;
    if (option != "--sabotage" || !kSabotages.contains(value)) throw InvalidInput("cannot use `{} {}`", option, value);
    options.sabotage = kSabotages.at(value);
  }
  return options;
}

int PlaySeeds(const Options& options) {
  Simulation simulation(options.sabotage);
  uint64_t failures = 0;
  for (uint64_t seed = options.first; seed - options.first < options.seeds; ++seed) {
    const std::optional<std::string> failure = simulation.Play(seed, options.traces ? &std::cout : nullptr);
    if (!failure) continue;
    // Tracing is slow, and a seed plays the same way twice.
    if (++failures == 1 && !options.traces) Simulation(options.sabotage).Play(seed, &std::cout);
    std::cout << fmt::format("seed {} breaks the rule that {}\n", seed, *failure) << std::flush;
  }
  for (const auto& [what, times] : simulation.census()) std::cout << fmt::format("{:>9} times {}\n", times, what);
  std::cout << fmt::format("{} of {} seeds failed\n", failures, options.seeds);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace harrow::simulation

int main(int argc, char** argv) {
  using namespace harrow::simulation;
  const auto words = std::span(argv, argc).subspan(1);
  if (words.size() == 1 && std::string_view(words[0]) == "--help") {
    std::cout << kUsage;
    return 0;
  }
  try {
    return PlaySeeds(ParseOptions(words));
  } catch (const std::exception& error) {
    std::cerr << "harrow-simulation: " << error.what() << "; see --help\n";
    return 2;
  }
}

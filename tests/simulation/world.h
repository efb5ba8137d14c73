#pragma once

#include <absl/time/time.h>
#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <map>
#include <ostream>
#include <random>
#include <string>
#include <string_view>

namespace harrow::simulation {

// How often each notable thing happened. It shows what the seeds really reach.
using Census = std::map<std::string, uint64_t, std::less<>>;

// A promise that the simulated world breaks on purpose, to show that the referee notices.
enum class Sabotage : std::uint8_t {
  kNone,
  // The disk drops a commit that it has confirmed.
  kLyingDisk,
  // A restart finds a finished task unfinished.
  kRottingDisk,
  // An agent leaves what it holds out of its Hello.
  kSecretiveAgent,
  // An agent sends each report only once.
  kTerseAgent,
  // It never sees that a card was shared.
  kUnobservantAgent,
};

// The only clock and the only source of chance, so that a seed decides everything.
class World {
 public:
  // `trace` may be null.
  World(uint64_t seed, Sabotage sabotage, Census& census, std::ostream* trace);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  absl::Time now() const { return now_; }
  // Actions for the same moment run in the order in which they were given.
  void At(absl::Time time, std::function<void()> action);
  void After(absl::Duration delay, std::function<void()> action) { At(now_ + delay, std::move(action)); }
  void Step();

  // Both ends are included.
  int Between(int low, int high);
  absl::Duration Between(absl::Duration low, absl::Duration high);
  absl::Duration UpTo(absl::Duration high) { return Between(absl::ZeroDuration(), high); }
  size_t IndexIn(const auto& items) { return Between(0, static_cast<int>(items.size()) - 1); }
  bool Chance(int percent) { return Between(1, 100) <= percent; }
  // Unique, short enough to read, and in no particular order.
  std::string NewId();

  // Faults happen only in the storm, with which every seed begins.
  bool is_stormy() const { return is_stormy_; }
  void Calm() { is_stormy_ = false; }
  bool Mishap(int percent) { return is_stormy_ && Chance(percent); }
  bool Has(Sabotage sabotage) const { return sabotage_ == sabotage; }

  bool is_traced() const { return trace_ != nullptr; }
  template <typename... Args>
  void Trace(std::string_view who, fmt::format_string<Args...> format, Args&&... args) {
    if (is_traced()) WriteTrace(who, fmt::format(format, std::forward<Args>(args)...));
  }
  // Traces it, and counts it in the census.
  void Note(std::string_view who, std::string_view what);

 private:
  void WriteTrace(std::string_view who, std::string_view what);

  std::mt19937_64 random_;
  Sabotage sabotage_;
  Census& census_;
  std::ostream* trace_;
  absl::Time now_;
  std::multimap<absl::Time, std::function<void()>> agenda_;
  int ids_ = 0;
  bool is_stormy_ = true;
};

}  // namespace harrow::simulation

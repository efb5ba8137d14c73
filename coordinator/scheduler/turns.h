#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/scheduler/work.h"

namespace harrow::scheduler {

struct Stage;

// One job's call on the devices of one architecture.
struct Claim {
  JobId job = 0;
  std::string arch;
  int priority = 0;
  std::vector<Stage*> stages;
  // In thousandths of a device, those that are reserved for it included.
  int64_t held = 0;
  // After an attempt, it yields for as long again. A sum of times would put every newcomer ahead of a long job for
  // good.
  absl::Time yields_until;
  // Since a job of higher priority took a device that it could have had, until it gets one that no such job wants.
  std::optional<absl::Time> overtaken_since;
};

// Whose turn it is for a free device. The highest priority goes first; among equals, the claim that holds the fewest
// devices, and then the one whose yielding ends first. A claim that is overtaken gains one level for each `ageing`,
// until it equals the highest that wants the device. So it gets a fair share in the end, and never more.
class Turns {
 public:
  explicit Turns(absl::Duration ageing) : ageing_(ageing) {}

  // Returns the claim that the stage now belongs to, which lasts until its last stage has left.
  Claim& Join(const StageSpec& spec, Stage* stage);
  void Leave(Claim& claim, Stage* stage);

  // Offers one device to each claim in turn, until one `takes` it. One that `is_pressing` leads its level.
  using Question = absl::FunctionRef<bool(const Claim&)>;
  void Offer(absl::Time now, Question wants, Question is_pressing, Question takes);

  // Whether the first has a higher priority than the second has aged to.
  bool Outranks(const Claim& first, const Claim& second, absl::Time now) const {
    return first.priority > LevelOf(second, now);
  }
  // Whether another job has work for its architecture.
  bool IsContested(const Claim& claim) const;
  int64_t LevelOf(const Claim& claim, absl::Time now) const;

 private:
  struct Turn {
    int64_t level = 0;
    bool is_pressing = false;
    int64_t held = 0;
    Claim* claim = nullptr;
  };

  absl::Duration ageing_;
  absl::Time last_offer_;
  // Highest priority first.
  std::vector<std::unique_ptr<Claim>> claims_;
  // Only a buffer for Offer.
  std::vector<Turn> heap_;
};

}  // namespace harrow::scheduler

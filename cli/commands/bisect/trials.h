#pragma once

#include <deque>
#include <optional>

#include "cli/client/client.h"
#include "cli/commands/bisect/target.h"

namespace harrow::cli::bisect {

// The trials that are on the farm. Those that are left when it goes, for whatever reason, are cancelled.
class RunningTrials {
 public:
  RunningTrials(Client& client, const Target& target) : client_(client), target_(target) {}
  RunningTrials(const RunningTrials&) = delete;
  RunningTrials& operator=(const RunningTrials&) = delete;
  ~RunningTrials();

  // Returns the job's id.
  uint64_t Start(size_t value, int round);

  // Waits for the oldest. Absent if there is none, or after an interrupt.
  std::optional<Trial> Next();

 private:
  void CancelAll();

  Client& client_;
  const Target& target_;
  std::deque<Trial> running_;
};

}  // namespace harrow::cli::bisect

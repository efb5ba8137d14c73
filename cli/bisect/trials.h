#pragma once

#include <deque>
#include <optional>

#include "cli/bisect/judge.h"
#include "cli/client.h"

namespace harrow::cli::bisect {

// The trials that are on the farm. Those that are left when it goes, for whatever reason, are cancelled.
class RunningTrials {
 public:
  RunningTrials(Client& client, const Question& question) : client_(client), question_(question) {}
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
  const Question& question_;
  std::deque<Trial> running_;
};

}  // namespace harrow::cli::bisect

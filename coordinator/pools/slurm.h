#pragma once

#include <string>

#include "coordinator/pools/allocations.h"

namespace harrow::pools {

// Slurm's commands, from PATH and as this process's user. Each method throws Unavailable with what the command said.
class Slurm {
 public:
  // Keeps its batch script in `data`. `stop` is a descriptor that cuts a call short by becoming readable, or -1.
  Slurm(const fs::path& data, int stop);

  // Returns the job's id.
  std::string Submit(const Order& order) const;
  // Asks whether it would take the pool's jobs, and submits none.
  void TryOut(const v1::Pool& pool) const;
  // This user's jobs, with those that have just ended.
  SlurmQueue Queue() const;
  void Cancel(const Names& slurm_jobs) const;

 private:
  Names SbatchArguments(const Order& order) const;
  std::string Call(Names arguments, const Values& variables = {}) const;

  fs::path script_;
  int stop_;
};

}  // namespace harrow::pools

#pragma once

#include <string>
#include <vector>

#include "coordinator/planning/stage.h"

// The commits that a job tested, by its suites' `source`.
namespace harrow::planning {

struct Source {
  // Positions in the plan.
  int run = 0;
  int stage = 0;
  std::string suite;
  Revision revision;
  // What that came to. It stays the revision's name if the suite neither resolves it nor has it as an output.
  std::string commit;
};

std::vector<Source> SourcesOf(const store::JobRecord& job, int run);
// Those, and then the ones of the runs that it needs, the nearest first. Each revision comes once.
std::vector<Source> SourcesBehind(const store::JobRecord& job, int run);

// The job as it would be if its source had come to another commit.
store::JobRecord AtCommit(const store::JobRecord& old, const Source& source, const std::string& commit);

}  // namespace harrow::planning

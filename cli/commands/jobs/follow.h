#pragma once

#include "cli/arguments/command.h"
#include "cli/client/client.h"
#include "cli/output/terminal.h"

namespace harrow::cli {

struct FollowOptions {
  // Where the summary goes.
  const Output& output;
  // Prints each result as it comes.
  bool shows_results = false;
  bool cancels_on_interrupt = false;
};

Option CancelOnInterruptOption();

// Shows progress until the job ends, through restarts of the coordinator, and then its summary.
ExitCode Follow(Client& client, v1::Job job, const FollowOptions& options);

}  // namespace harrow::cli

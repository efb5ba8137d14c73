#pragma once

#include <string>
#include <string_view>

#include "cli/arguments/command.h"
#include "cli/client/client.h"

// For the commands that are about exactly one thing in a job.
namespace harrow::cli {

inline constexpr absl::Duration kPollInterval = absl::Milliseconds(200);

Option AttemptOption();
Option OldSideOption();

// The attempt that JOB, MODEL, the filters, --attempt and --prepare name. With `waits`, it may be yet to start.
v1::Attempt ChooseAttempt(Client& client, const Arguments& arguments, std::string_view command, bool waits);

// Each choice is what to type for it.
[[noreturn]] void ThrowAmbiguous(std::string_view plural, const Names& choices);

}  // namespace harrow::cli

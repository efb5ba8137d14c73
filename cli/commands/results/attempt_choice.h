#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/arguments/command.h"
#include "cli/client/client.h"

// For the commands that are about exactly one thing in a job.
namespace harrow::cli {

inline constexpr absl::Duration kPollInterval = absl::Milliseconds(200);

// All that chooses an attempt, but for JOB and MODEL.
Options AttemptOptions();

// The result that --case names, among those that JOB, MODEL and the filters do. It may give the end of MODEL::CASE.
std::optional<v1::Result> ChooseCase(Client& client, const v1::Job& job, const Arguments& arguments);

// The attempt that the arguments name, of the case's model if there is one. With `waits`, it may be yet to start.
v1::Attempt ChooseAttempt(Client& client, const Arguments& arguments, const std::optional<v1::Result>& of_case,
                          std::string_view command, bool waits);

// Drops the results that are not of the case that `wanted` names. Throws if there is no such case, or several.
void KeepCase(const std::string& wanted, std::vector<v1::Result>& results);

// Each choice is what to type for it.
[[noreturn]] void ThrowAmbiguous(std::string_view plural, const Names& choices);

}  // namespace harrow::cli

#pragma once

#include <optional>
#include <string>

#include "coordinator/store/jobs.h"
#include "harrow/v1/admin.pb.h"

// A hook is a command that runs when a job is queued, ends or has been bisected. These say which hooks are sound, and
// for which jobs they run.
namespace harrow::triggers {

// Throws InvalidInput.
void CheckHook(const v1::Hook& hook);

// Warnings about names that may be slips, or may be of things still to come.
Names DoubtsAboutHook(store::Database& db, const v1::Hook& hook);

bool IsForName(const v1::Hook& hook, const std::string& job_name);

// The job's, when the event happened.
v1::State StateAt(v1::HookEvent event, const store::JobRecord& job);

// Why the hook does not run for the event, if it does not.
std::optional<std::string> ObjectionOfHook(store::Database& db, const v1::Hook& hook, const store::JobRecord& job,
                                           v1::HookEvent event);

// Its PATH. The `harrow` beside this program comes first, since it is of the same version.
std::string HookSearchPath();

}  // namespace harrow::triggers

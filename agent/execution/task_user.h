#pragma once

#include <optional>
#include <string>

#include "common/base/files.h"
#include "common/supervision/launch.h"

// The border between the agent and tasks that run as another user (--task-user).
namespace harrow::agent {

// InvalidInput unless the agent can become that user, and the user is a lesser one.
Account FindTaskUser(const std::string& name);

// Lets the user pass through `data` to the folders that it is given, and checks that it can reach these and no more.
void AdmitTaskUser(const Account& account, const fs::path& data, const fs::path& cache);

// Only the folder itself, which must be the agent's and in one that tasks cannot write to.
void GiveFolder(const fs::path& folder, const Account& account);

// Opens what a task has left at `path` within `folder`; nothing if there is none. In a folder that was given to another
// user it takes only a plain file of that user's own, so no link can make the agent read what the task could not.
std::optional<File> OpenTaskFile(const fs::path& folder, const fs::path& path);

// A path that leads to an open file, whatever has become of its name.
fs::path ProcPathOf(const File& file);

}  // namespace harrow::agent

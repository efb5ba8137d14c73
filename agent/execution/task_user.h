#pragma once

#include <string>

#include "common/base/files.h"
#include "common/supervision/launch.h"

// The border between the agent and tasks that run as another user (--task-user).
namespace harrow::agent {

// InvalidInput unless the agent can become that user, and the user is not root.
Account FindTaskUser(const std::string& name);

// Lets the user pass through `data` to the folders that it is given, and checks that it can reach these and no more.
void AdmitTaskUser(const Account& account, const fs::path& data, const fs::path& cache);

// Only the folder itself, which must be the agent's and in one that tasks cannot write to.
void GiveFolder(const fs::path& folder, const Account& account);

}  // namespace harrow::agent

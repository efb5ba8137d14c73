#pragma once

#include <optional>

#include "common/base/files.h"

namespace harrow::agent {

// Opens what a task has left at `path` within `folder`; nothing if there is none. In a folder that was given to another
// user it takes only a plain file of that user's own, so no link can make the agent read what the task could not.
std::optional<File> OpenTaskFile(const fs::path& folder, const fs::path& path);

// A path that leads to an open file, whatever has become of its name.
fs::path ProcPathOf(const File& file);

}  // namespace harrow::agent

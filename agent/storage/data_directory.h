#pragma once

#include "common/base/files.h"

namespace harrow::agent {

// Marks a new directory with its format. Throws if a newer agent has written it.
void CheckDataFormat(const fs::path& data);

// If the directory is a copy of one whose agent runs on this host, forgets its attempts: their processes are that
// agent's. `lock` is the directory's, and records who holds it.
void DisownCopiedAttempts(const fs::path& data, const File& lock);

// For --temporary. The directories of one user's agents share a folder in `parent`, so that one cover hides them all.
fs::path MakeDataDirectoryIn(const fs::path& parent);
void RemoveDataDirectory(const fs::path& data);

}  // namespace harrow::agent

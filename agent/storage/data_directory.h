#pragma once

#include "common/base/files.h"

namespace harrow::agent {

// Marks a new directory with its format. Throws if a newer agent has written it.
void CheckDataFormat(const fs::path& data);

// For --temporary.
fs::path MakeDataDirectoryIn(const fs::path& parent);

}  // namespace harrow::agent

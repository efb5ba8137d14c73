#pragma once

#include <vector>

#include "common/base/files.h"

// Rulesets of Landlock, with which any process can give up its access to files. Whatever the ruleset, the process can
// then neither trace nor read one that is not under it too.
namespace harrow::landlock {

// These two throw std::system_error before Linux 5.19, whose Landlock would let no file move to another folder.
File AllowAllFiles();
// It adds to `listed` the folders in which a later entry would not be allowed.
File AllowAllBut(const std::vector<fs::path>& hidden, std::vector<fs::path>& listed);

void AllowWriting(const File& ruleset, const fs::path& folder);
void AllowReading(const File& ruleset, const fs::path& folder);

// For this process and all that it starts.
bool Enforce(const File& ruleset) noexcept;

}  // namespace harrow::landlock

#pragma once

#include <string>
#include <string_view>

#include "common/base/files.h"
#include "harrow/v1/types.pb.h"

// A suite's files, on their way from an author's disk to an agent's.
namespace harrow {

// Follows links, and leaves out `.git` and `__pycache__`.
v1::SuiteFolder ReadSuiteFolder(const fs::path& directory);

// The blob whose digest is the suite's version. Equal files give equal bytes, whatever their order and origin.
// A folder that is too large, or has a path that leaves it, is refused.
std::string PackSuiteFolder(v1::SuiteFolder folder);

void UnpackSuiteFolder(const std::string& blob, const fs::path& directory);
// The same in two steps.
v1::SuiteFolder ParseSuiteFolder(const std::string& blob);
void WriteSuiteFile(const v1::SuiteFolder::File& file, const fs::path& directory);

// Null if there is none.
const v1::SuiteFolder::File* FindFile(const v1::SuiteFolder& folder, std::string_view path);

}  // namespace harrow

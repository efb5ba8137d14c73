#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/files.h"

namespace harrow {

// A file of /proc or of a cgroup. Empty if it has gone with its process or may not be read.
std::string ReadKernelFile(const fs::path& path);

// The number after `label` at the start of a line, as in "oom_kill 1" or "RssAnon:  12 kB". 0 if there is none.
uint64_t NumberAfter(std::string_view label, std::string_view text);

// Returns whether the kernel took it.
bool WriteCgroupFile(const fs::path& path, std::string_view value);

}  // namespace harrow

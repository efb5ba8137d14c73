#pragma once

#include <cstdint>
#include <string>

namespace harrow {

using JobId = int64_t;
using RunId = int64_t;
// A stage is one suite within a run: its tasks share a command, params and an environment.
using StageId = int64_t;
using TaskId = int64_t;
// Random, because it is also the attempt's lease.
using AttemptId = std::string;

}  // namespace harrow

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cli/commands/import/result_file.h"
#include "harrow/v1/history.pb.h"

namespace harrow::cli {

// Which to keep of two results of one case that disagree.
enum class Keep : std::uint8_t {
  // Within a file, where a harness appends its repeats, the worst. Two files are more likely two runs, and are refused.
  kDefault,
  kWorst,
  kFirst,
  kLast,
};

Keep ParseKeep(std::string_view word);

// Adds one task for each suite, variant and model to a request that has its format. Rows that agree count once, and
// each choice between rows that do not is a warning on standard error.
void AddTasks(const std::vector<ResultFile>& files, Keep keep, v1::ImportJobRequest& request);

}  // namespace harrow::cli

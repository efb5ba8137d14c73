#pragma once

#include <string>
#include <vector>

#include "cli/output/record.h"
#include "common/base/files.h"
#include "harrow/v1/farm.pb.h"

// An attempt as something to run by hand. Commands and variables come from TaskCommand, as the agent's do.
namespace harrow::cli {

struct Reproduction {
  v1::Attempt attempt;
  v1::GetReproductionResponse recipe;
  // The cases that went wrong, if this attempt decided its task.
  std::vector<v1::Result> problems;
  // The command that writes the script together with its files.
  std::string fetch_command;
};

// Where the script looks for those files, beside itself.
inline constexpr std::string_view kSuiteFolder = "suite";
inline constexpr std::string_view kInputsFolder = "inputs";

// For any POSIX shell.
std::string ScriptOf(const Reproduction& reproduction);

// With paths under `folder`.
Record RecordOf(const Reproduction& reproduction, const fs::path& folder);

}  // namespace harrow::cli

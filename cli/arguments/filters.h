#pragma once

#include <string>
#include <vector>

#include "cli/arguments/command.h"
#include "harrow/v1/farm.pb.h"

// The filters that commands over results share.
namespace harrow::cli {

Options FilterOptions();
v1::Filter FilterOf(const Arguments& arguments);

// Its `--variant` alone.
google::protobuf::RepeatedPtrField<std::string> VariantFilterOf(const Arguments& arguments);

// For commands that take JOB and an optional MODEL besides the filters.
Option ModelArgument();
v1::ListAttemptsRequest AttemptsRequestOf(const Arguments& arguments);

// Reads `--matrix dtype=float32,bfloat16,mode=training`: a value without `=` belongs to the name before it.
std::map<std::string, Names> ParseChoices(const Arguments& arguments, const std::string& option);

}  // namespace harrow::cli

#pragma once

#include <string>
#include <string_view>

#include "harrow/v1/types.pb.h"

namespace harrow::verdict {

// "fail_to_run: out of memory", from the status or else the outcome, and the message.
std::string Describe(const v1::Case& row);

// The same with numbers, addresses, paths and the model's own name masked, so that one cause reads alike everywhere.
std::string Signature(const v1::Case& row, std::string_view model);

}  // namespace harrow::verdict

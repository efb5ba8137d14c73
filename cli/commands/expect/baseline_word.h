#pragma once

#include <string>

#include "harrow/v1/farm.pb.h"

// What an expectation expects, in the words of a baseline file.
namespace harrow::cli {

// "pass", "fail_accuracy", "pass_due_to_skip"
std::string BaselineWord(const v1::Expectation& expectation);
// "graph_breaks=3"
std::string LimitsOf(const v1::Expectation& expectation);
// Both: "fail_accuracy", or "pass graph_breaks=3".
std::string Expected(const v1::Expectation& expectation);

}  // namespace harrow::cli

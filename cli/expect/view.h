#pragma once

#include <string>

#include "cli/expect/scope.h"
#include "cli/output/listing.h"

namespace harrow::cli {

// The word that a baseline file has for it.
std::string BaselineWord(const v1::Expectation& expectation);

// "fail_accuracy", or "pass graph_breaks=3".
std::string Expected(const v1::Expectation& expectation);

// "92 models of huggingface, dtype=float32,bfloat16 mode=training on driver=lts"
std::string Coverage(const Expectations& expectations);

void PrintExpectations(const Expectations& expectations, Format format, std::string_view when_empty);

}  // namespace harrow::cli

#pragma once

#include <string>

#include "cli/commands/expect/scope.h"
#include "cli/output/listing.h"

namespace harrow::cli {

// "92 models of huggingface, dtype=float32,bfloat16 mode=training on driver=lts"
std::string Coverage(const Expectations& expectations);

void PrintExpectations(const Expectations& expectations, Format format, std::string_view when_empty);

}  // namespace harrow::cli

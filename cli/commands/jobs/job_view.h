#pragma once

#include "cli/client/client.h"
#include "cli/output/listing.h"

// A whole job, for people.
namespace harrow::cli {

// "Job 7 (nightly) failed after 3m05s: 2 new failures"
std::string Headline(const v1::Job& job, const Output& output);

// What `show` and `submit --dry-run` print.
void PrintJob(const v1::Job& job, Format format);

}  // namespace harrow::cli

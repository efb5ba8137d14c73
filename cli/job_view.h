#pragma once

#include "cli/client.h"
#include "cli/output/listing.h"

// A whole job, for people.
namespace harrow::cli {

// What `show` and `submit --dry-run` print.
void PrintJob(const v1::Job& job, Format format);

// How an ended job went: failures first, each with its cause and the command that shows its log, then the totals.
void PrintSummary(Client& client, const v1::Job& job, const Output& output);

// "fail     resnet18 [float32]: cause"
std::string ResultLine(const v1::Result& result, const Output& output);

}  // namespace harrow::cli

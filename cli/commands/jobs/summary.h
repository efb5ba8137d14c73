#pragma once

#include <string>

#include "cli/client/client.h"
#include "cli/output/terminal.h"

namespace harrow::cli {

// How an ended job went: failures first, each with its cause and the command that shows its log, then the totals.
// Many failures are shown by cause.
void PrintSummary(Client& client, const v1::Job& job, const Output& output);

// "fail     resnet18 [float32]: cause"
std::string ResultLine(const v1::Result& result, const Output& output);

}  // namespace harrow::cli

#pragma once

#include <string>

#include "common/formats/results.h"
#include "common/supervision/supervisor.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::agent {

// All that is known about an attempt once its process has ended.
struct ProcessResult {
  Exit exit;
  ProcessLimits limits;
  // False for the format `exit-code`.
  bool expects_rows = false;
  results::Cases rows;
  // The exit code is the one by which the harness says that it ran to its end, and that cases failed.
  bool is_failure_code = false;
  // Why the results or the outputs could not be read, if they could not.
  std::string unreadable;
  std::string last_line;
};

// Weighs the rows, the exit status and the timer together. An attempt passes only if all three say so.
v1::Report MakeReport(ProcessResult result);

// A report with one unnamed case.
v1::Report PlainReport(v1::Outcome outcome, const std::string& message);

// The report of an attempt that the farm, not the model, cut short.
v1::Report TransientError(const std::string& message);

}  // namespace harrow::agent

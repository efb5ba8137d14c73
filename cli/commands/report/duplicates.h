#pragma once

#include <string>
#include <vector>

#include "cli/commands/report/e2eshark_summary.h"
#include "cli/commands/report/report.h"

// Models of e2eshark whose ONNX files have the same size and the same count of each operator.
namespace harrow::cli::report {

struct Duplicates {
  // Two models or more in each.
  std::vector<Models> sets;
  // How many models left a metadata.json that could be read, and how many did not.
  size_t compared = 0;
  size_t without_metadata = 0;
  size_t metadata_removed = 0;

  // An array of arrays of names, as upstream's finder writes with -s.
  std::string Json() const;
  std::string Markdown() const;
};

Duplicates FindDuplicates(Client& client, const Report& report, const Models& models);

}  // namespace harrow::cli::report

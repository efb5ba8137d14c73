#pragma once

#include <string>
#include <vector>

#include "harrow/v1/job.pb.h"

// The two files that AMD's e2eshark writes about a list of models.
namespace harrow::cli::report {

using Models = std::vector<const v1::Result*>;

// Its two tables of stages, `details` in place of its arguments, and a row for each model in the given order.
// `unfinished` more models count in the total.
std::string StageSummary(const Models& models, size_t unfinished, const std::string& details);

std::string StatusJson(const Models& models);

}  // namespace harrow::cli::report

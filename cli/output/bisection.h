#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "harrow/v1/job.pb.h"

// What the coordinator's bisection of a job has found.
namespace harrow::cli {

std::string SubjectOfSearch(const v1::Search& search);

void PrintBisection(const v1::Job& job);

nlohmann::ordered_json SearchJson(const v1::Search& search);
nlohmann::ordered_json BisectionJson(const v1::Bisection& bisection);

}  // namespace harrow::cli

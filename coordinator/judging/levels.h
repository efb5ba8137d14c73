#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/judging/criteria.h"
#include "coordinator/verdict/level.h"
#include "coordinator/verdict/slowdown.h"

// Looks up what a task's metrics are held to.
namespace harrow::judging {

// A case and a metric.
using MetricKey = std::pair<std::string, std::string>;
// Oldest first.
using Histories = std::map<MetricKey, std::vector<verdict::Point>>;

// `reported` has those for which the task has given a value.
std::map<MetricKey, verdict::Reference> ReferencesOf(store::Database& db, const Criteria& criteria,
                                                     const store::SeriesKey& key, const std::string& card_model,
                                                     const std::set<MetricKey>& reported);

// That of the name which has measured the task for longest, or of `preferred` if that has enough. Of several that have
// enough for a level, a schedule's goes first.
Histories UsualHistories(store::Database& db, const store::SeriesKey& key, const std::string& card_model,
                         absl::Time before, const std::string& preferred = "");

}  // namespace harrow::judging

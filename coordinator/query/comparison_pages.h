#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "coordinator/query/comparison.h"

namespace harrow::query {

// Gives out comparisons a page at a time. Jobs that have ended never change, so a comparison is kept from its first
// page to its last, and made anew only if it has been crowded out meanwhile. Any thread may call.
class ComparisonPages {
 public:
  v1::CompareJobsResponse Answer(store::Database& db, const v1::CompareJobsRequest& request, const std::string& caller);

 private:
  std::unique_ptr<Differences> Take(const std::string& key);
  void Keep(std::string key, std::unique_ptr<Differences> differences);

  std::mutex mutex_;
  // Guarded by mutex_. The latest first, and once for each reader.
  std::list<std::pair<std::string, std::unique_ptr<Differences>>> kept_;
};

}  // namespace harrow::query

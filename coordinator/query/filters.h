#pragma once

#include <span>
#include <string>
#include <string_view>

#include "coordinator/store/jobs.h"
#include "harrow/v1/job.pb.h"
#include "harrow/v1/types.pb.h"

// What the queries share.
namespace harrow::query {

constexpr uint32_t kUsualPageSize = 1000;
int PageSize(uint32_t requested, uint32_t most = kUsualPageSize);
// Trimmed. Throws if it is too long to be part of a name.
std::string SearchText(const std::string& typed);

// A misspelt filter would otherwise look like good news: no failures. Each name must be known to one of the jobs.
void CheckFilter(store::Database& db, std::span<const store::JobRecord> jobs, const v1::Filter& filter);
store::JobRecord ResolveFiltered(store::Database& db, const std::string& reference, const std::string& caller,
                                 const v1::Filter& filter);
// A suite with a `source` can be named with only the end of its repository, or with none if there is no doubt.
// Any other name is returned as it is.
std::string FullSuiteName(store::Database& db, const std::string& suite);

void CheckKnown(std::string_view noun, const std::string& name, const Names& known);

// Its outcome, status and message.
v1::Case CaseOf(const v1::Result& result);
// That of the cause that a new failure or a slowdown is counted under.
std::string CauseSignature(const v1::Result& result);
// Fills in the signature of a failure.
void AddSignature(v1::Result& result);

}  // namespace harrow::query

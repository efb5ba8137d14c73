#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"

// What a job's name means. Anyone can give a job any name, so for a token a name covers only that token's own jobs, and
// those of admins, of schedules, and of tokens that are trusted with the name.
namespace harrow::store {

struct NamedJob {
  JobId id = 0;
  v1::State state = v1::STATE_UNSPECIFIED;
  absl::Time submitted_at;
  std::optional<absl::Time> finished_at;
  bool has_started = false;
  bool is_rerun = false;
  // It repeats only part of another job. A trial, which has a name of its own, does not count as that.
  bool is_partial = false;
  bool is_accepted = false;

  // To its end, and so it was not cancelled.
  bool HasRun() const { return IsFinal(state) && state != v1::STATE_CANCELLED; }
  bool IsGood() const { return state == v1::STATE_PASSED || (is_accepted && HasRun()); }
};

// The jobs that the name covers for this token, newest first, for as long as `visit` returns true.
void ForEachJobNamed(Database& db, const std::string& name, const std::string& token,
                     absl::FunctionRef<bool(const NamedJob&)> visit);
std::optional<JobId> LatestJobNamed(Database& db, const std::string& name, const std::string& token,
                                    absl::FunctionRef<bool(const NamedJob&)> is_wanted);

// The token by which to read a name that the caller has written: its own, unless the name then covers no job and just
// one other token has used it. Throws FailedPrecondition if several have.
std::string TokenMeantBy(Database& db, const std::string& name, const std::string& caller);

// Reads an id, `last` or a name, the last two with an optional `~N`. Throws NotFound.
JobId ResolveJob(Database& db, const std::string& reference, const std::string& caller);

void SetTrustedNames(Database& db, const std::string& token, const Names& patterns);
Names TrustedNamesOf(Database& db, const std::string& token);

Names JobNames(Database& db);
// Among the last thousand jobs, the latest import of each name.
std::vector<JobId> LatestImports(Database& db);

}  // namespace harrow::store

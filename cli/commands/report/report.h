#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/client/client.h"
#include "common/base/files.h"
#include "common/base/names.h"

// What every format is made from.
namespace harrow::cli::report {

// One variant of one suite in one run.
struct Group {
  const v1::Run* run = nullptr;
  const v1::Run::Suite* suite = nullptr;
  Values variant;
  // In the order of the plan.
  std::vector<v1::Result> results;
  // Planned tasks that have no result yet. The API does not name them.
  size_t unfinished = 0;
};

class Report {
 public:
  // Fetches the job and those of its results that match.
  Report(Client& client, const std::string& job, v1::Filter filter);
  // Groups point into the job.
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;

  const v1::Job& job() const { return job_; }
  const v1::Filter& filter() const { return filter_; }
  const std::vector<Group>& groups() const { return groups_; }

  // The job's id, as requests take it.
  std::string Id() const { return std::to_string(job_.id()); }
  // The groups whose suites write `format`. There must be one.
  std::vector<const Group*> GroupsIn(v1::ResultFormat format) const;
  // The axes of any group, by name.
  Names Axes() const;
  // Whether two runs have a suite and variant in common, so that only the run tells their groups apart.
  bool RunsOverlap() const { return runs_overlap_; }
  // As few words as tell one group from the others: "timm_models bfloat16". Empty if there are no others.
  std::string Place(const std::string& run, const std::string& suite, const Values& variant) const;

  // "failed", "is still running".
  std::string State() const;
  // "2 new failures", or empty.
  std::string Reason() const;
  // Both: "failed: 2 new failures".
  std::string Ending() const;
  // Why this is not the whole story of a whole job, a sentence each. Every format shows them.
  Names Caveats() const;
  // The filter as it is typed, with a space before it, or empty.
  std::string FilterOptions() const;

 private:
  void LoadResults(Client& client);
  void CountUnfinished(const v1::Run& run, const v1::Run::Suite& suite);
  Group& GroupOf(const std::string& run, const std::string& suite, const Values& variant);
  void FindWhatVaries();

  v1::Job job_;
  v1::Filter filter_;
  std::vector<Group> groups_;
  bool runs_overlap_ = false;
  bool suites_vary_ = false;
  std::set<std::string> varying_axes_;
};

// For a group whose place in a tree another has too: its run, and the axes that the tree has no place for.
std::string Qualifier(const Group& group, const Names& axes_in_tree);

// "model", or "model :: case".
std::string CaseName(const v1::Result& result);

// The status and the message, or else the outcome.
std::string StatusAndMessage(const v1::Result& result);

// Creates the folders above `path`, and empties the file.
File CreateFile(const fs::path& path);

}  // namespace harrow::cli::report

#include "coordinator/query/filters.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/model/model_list.h"
#include "common/model/project.h"
#include "common/model/short_names.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/history.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/results.h"
#include "coordinator/store/suites.h"
#include "coordinator/verdict/signature.h"

namespace harrow::query {
namespace {

struct Vocabulary {
  Names runs;
  Names suites;
  std::map<std::string, Names> axes;
  bool has_models_to_come = false;

  void Add(const plan::JobPlan& job) {
    for (const plan::RunPlan& run : job.runs()) {
      runs.push_back(run.id());
      for (const plan::StagePlan& stage : run.stages()) {
        suites.push_back(stage.suite().name());
        suites.emplace_back(WithoutProject(stage.suite().name()));
        has_models_to_come |= stage.has_discovery();
        for (const auto& axis : stage.suite().axes()) {
          std::ranges::copy(axis.values(), std::back_inserter(axes[axis.name()]));
        }
      }
    }
  }
};

}  // namespace

std::string SearchText(const std::string& typed) {
  constexpr size_t kMaxBytes = 4000;
  if (typed.size() > kMaxBytes) throw InvalidInput("a search takes at most {} bytes", kMaxBytes);
  if (typed.find('\0') != std::string::npos) throw InvalidInput("a search cannot hold a NUL character");
  return std::string(Trimmed(typed));
}

int PageSize(uint32_t requested, uint32_t most) {
  return static_cast<int>(requested == 0 ? kUsualPageSize : std::min(requested, most));
}

void CheckFilter(store::Database& db, std::span<const store::JobRecord> jobs, const v1::Filter& filter) {
  Vocabulary known;
  for (const store::JobRecord& job : jobs) known.Add(job.plan);
  const auto of_all_jobs = [&](Names (*of_one)(store::Database&, JobId)) {
    Names names;
    for (const store::JobRecord& job : jobs) std::ranges::move(of_one(db, job.id), std::back_inserter(names));
    return names;
  };
  for (const std::string& run : filter.runs()) CheckKnown("run", run, known.runs);
  for (const std::string& suite : filter.suites()) CheckKnown("suite", suite, known.suites);
  for (const std::string& pair : filter.variant()) {
    for (const auto& [axis, value] : ParseAssignments({pair}, "a variant filter")) {
      CheckKnown("axis", axis, KeysOf(known.axes));
      CheckKnown(axis, value, known.axes[axis]);
    }
  }
  for (const std::string& model : filter.models()) {
    if (!known.has_models_to_come && !store::HasModel(db, jobs.back().id, model)) {
      CheckKnown("model", model, of_all_jobs(store::ModelsOf));
    }
  }
  for (const std::string& agent : filter.agents()) CheckKnown("agent", agent, of_all_jobs(store::AgentNames));
}

store::JobRecord ResolveFiltered(store::Database& db, const std::string& reference, const std::string& caller,
                                 const v1::Filter& filter) {
  store::JobRecord job = store::LoadJob(db, store::ResolveJob(db, reference, caller));
  CheckFilter(db, {&job, 1}, filter);
  return job;
}

std::string FullSuiteName(store::Database& db, const std::string& suite) {
  const std::string name(WithoutProject(suite));
  const Names projects = store::ProjectsInHistory(db, name);
  if (name != suite) {
    return std::ranges::count(projects, suite) > 0
               ? suite
               : FullName("project", suite.substr(name.size() + 1), projects).value_or(suite);
  }
  if (projects.empty() || !store::FindSpec(db, name).value_or(plan::SuiteSpec()).has_source()) return suite;
  if (projects.size() == 1) return projects.front();
  throw FailedPrecondition("suite {} has run {} projects; name one:\n  {}", suite, projects.size(),
                           fmt::join(projects, "\n  "));
}

void CheckKnown(std::string_view noun, const std::string& name, const Names& known) {
  if (std::ranges::find(known, name) == known.end()) {
    throw InvalidInput("{}", UnknownName(noun, name, WithoutRepeats(known)));
  }
}

v1::Case CaseOf(const v1::Result& result) {
  v1::Case row;
  row.set_outcome(result.outcome());
  row.set_status(result.status());
  row.set_message(result.message());
  return row;
}

std::string CauseSignature(const v1::Result& result) {
  v1::Case row = CaseOf(result);
  const bool has_own_words = result.verdict() == v1::VERDICT_FLAKY && !result.message().empty();
  if (result.outcome() == v1::OUTCOME_PASS && !has_own_words) row.set_message(result.note());
  return verdict::Signature(row, result.model());
}

void AddSignature(v1::Result& result) {
  if (IsFailure(result.outcome())) result.set_signature(verdict::Signature(CaseOf(result), result.model()));
}

}  // namespace harrow::query

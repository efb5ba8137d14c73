#include "coordinator/maintenance/search_index.h"

#include <absl/strings/match.h>

#include <set>
#include <span>

#include "common/model/project.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/overview/names.h"

namespace harrow::maintenance {
namespace {

constexpr absl::Duration kIndexInterval = absl::Seconds(1);
constexpr size_t kNamesAtOnce = 2000;

std::set<std::string> CommitsOf(const store::JobRecord& job) {
  std::set<std::string> commits;
  const auto add = [&](const auto& values) {
    for (const auto& [name, value] : values) {
      if (IsHash(value) || (absl::EndsWith(name, "commit") && !value.empty())) commits.insert(value);
    }
  };
  add(job.plan.params());
  add(job.plan.commits());
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    add(job.runs[run].handoff.outputs());
    for (int stage = 0; stage < job.plan.runs(run).stages_size(); ++stage) {
      add(planning::SetUpStage(job, run, stage).params);
    }
  }
  return commits;
}

}  // namespace

absl::Duration IndexNextJob(Chores& chores) {
  std::optional<JobId> job;
  std::set<std::string> commits;
  std::vector<store::KnownName> names;
  chores.data.Read([&](store::Database& db) {
    job = store::NextJobToIndex(db);
    if (!job) return;
    // A trial is no part of history, to which a search leads.
    if (const store::JobRecord record = store::LoadJob(db, *job); !record.plan.is_trial()) {
      commits = CommitsOf(record);
      names = store::NewNamesOf(db, *job);
    }
  });
  if (!job || chores.data.reserve().Shortage()) return kIndexInterval;
  std::span<const store::KnownName> left = names;
  do {
    chores.GiveWayToShutdown();
    const std::span<const store::KnownName> next = left.first(std::min(left.size(), kNamesAtOnce));
    left = left.subspan(next.size());
    chores.engine.Write([&](engine::Transaction& tx) {
      if (!store::HasJob(tx.db, *job)) return;
      for (const store::KnownName& name : next) store::AddKnownName(tx.db, *job, name);
      if (!left.empty()) return;
      for (const std::string& commit : commits) store::AddKnownCommit(tx.db, *job, commit);
      store::MarkIndexed(tx.db, *job);
    });
  } while (!left.empty());
  return absl::ZeroDuration();
}

}  // namespace harrow::maintenance

#include "coordinator/bisection/course.h"

#include <algorithm>
#include <utility>

#include "coordinator/bisection/evidence.h"
#include "coordinator/bisection/findings.h"
#include "coordinator/bisection/searches.h"
#include "coordinator/bisection/trials.h"

namespace harrow::bisection {
namespace {

// Two take little more card time than one, in two thirds of the rounds.
constexpr size_t kTrialsAtOnce = 2;
// What is left of a metric's change on one side of its culprit gets a search of its own, from this much on.
constexpr double kLeastFurtherChange = 0.05;

void ForgetRange(plan::Search& search) {
  search.mutable_ranges()->erase(search.ranges().begin());
  search.clear_first();
  search.clear_last();
  search.clear_trials();
  search.clear_rebuilt();
}

// A search like this one that has yet to find its culprit.
plan::Search OffshootOf(plan::Search search) {
  search.clear_checks();
  search.clear_change();
  search.mutable_shown()->clear_culprit();
  search.mutable_shown()->clear_confirmed();
  search.mutable_shown()->clear_trial_job_ids();
  TellProgress(search, "not searched yet");
  return search;
}

bool IsWorthSearching(const plan::Search& search, const Evidence& evidence, size_t first, size_t last) {
  return evidence.Change(first, last) * (search.lower_is_better() ? 1 : -1) >= kLeastFurtherChange;
}

class Course {
 public:
  Course(store::Database& db, const store::JobRecord& job, Step& step)
      : db_(db), job_(job), step_(step), progress_(step.bisection.progress) {}

  void Advance(plan::Search& search) {
    while (search.shown().is_running() && std::ranges::none_of(search.trials(), IsOpen) &&
           std::ranges::none_of(search.checks(), IsOpen)) {
      plan::Range& range = *progress_.mutable_ranges(static_cast<int>(search.ranges(0)));
      search.mutable_shown()->set_repository(range.repository());
      if (!range.has_listing()) Launch(PlanListing(db_, job_, range), *range.mutable_listing());
      if (IsOpen(range.listing())) return;
      if (!range.problem().empty()) {
        GiveUpOnRange(search, range.problem());
      } else if (search.has_presumed()) {
        WeighPresumption(range, search);
      } else if (!search.checks().empty()) {
        WeighChecks(range, search);
      } else {
        Probe(range, search);
      }
    }
  }

 private:
  static void GiveUpOnRange(plan::Search& search, const std::string& reason) {
    ForgetRange(search);
    if (search.ranges().empty()) ConcludeWithoutCulprit(search, reason);
  }

  static void WeighPresumption(const plan::Range& range, plan::Search& search) {
    const auto& commits = range.commits();
    const size_t position = std::ranges::find(commits, search.presumed().id(), &v1::Commit::id) - commits.begin();
    const size_t last = commits.size() - 1;
    if (position > 0 && position <= last && !RevertOf(range, position, last)) {
      *search.mutable_shown()->mutable_culprit() = search.presumed();
      ConcludeWithCulprit(search);
    }
    search.clear_presumed();
  }

  void Probe(const plan::Range& range, plan::Search& search) {
    const Evidence evidence(range, search);
    if (SplitAtPlateau(search, evidence)) return;
    const bisect::Positions suspects = evidence.Suspects();
    bisect::Positions probes = AroundKnownCulprit(range, evidence);
    if (probes.empty()) probes = evidence.NextProbes(kTrialsAtOnce);
    if (!evidence.IsFlaky() && !probes.empty()) {
      for (const size_t commit : probes) StartTrial(range, search, commit);
      TellProgress(search, evidence.Progress());
    } else if (!evidence.HasCulprit()) {
      // If these commits made the difference, no other source is to blame.
      if (evidence.IsFlaky() || !suspects.empty()) search.mutable_ranges()->Truncate(1);
      GiveUpOnRange(search, evidence.WhyNoCulprit());
    } else if (!RebuildBeside(range, search, suspects.front()) && !LookPastRevert(range, search, evidence)) {
      Blame(range, search, evidence);
    }
  }

  // Between two like steps of a metric, commits are about as near to its good end as to its bad one.
  bool SplitAtPlateau(plan::Search& search, const Evidence& evidence) {
    const std::optional<size_t> middle = evidence.Plateau();
    if (!middle || !IsWorthSearching(search, evidence, evidence.first(), *middle) ||
        !IsWorthSearching(search, evidence, *middle, evidence.last())) {
      return false;
    }
    SearchForFurtherChange(search, evidence, *middle, evidence.last());
    search.set_last(*middle);
    return true;
  }

  // If one of the two builds is older, the difference may lie in their hosts or dependencies.
  bool RebuildBeside(const plan::Range& range, plan::Search& search, size_t suspect) {
    if (!HasBuilds(job_, range)) return false;
    for (const auto& [commit, other] : {std::pair(suspect - 1, suspect), std::pair(suspect, suspect - 1)}) {
      const bool is_end = commit == 0 || std::cmp_equal(commit + 1, range.commits_size());
      const bool is_older =
          is_end || !std::ranges::includes(RunsFromBefore(db_, search, other), RunsFromBefore(db_, search, commit));
      if (!is_older || std::ranges::count(search.rebuilt(), commit) > 0) continue;
      search.add_rebuilt(commit);
      EraseTrials(*search.mutable_trials(),
                  [position = commit](const plan::Trial& trial) { return trial.commit() == position; });
      StartTrial(range, search, commit);
      return true;
    }
    return false;
  }

  // If the case was good again after a revert, what breaks it now came later.
  bool LookPastRevert(const plan::Range& range, plan::Search& search, const Evidence& evidence) {
    const std::optional<size_t> revert = RevertOf(range, evidence.Suspects().front(), evidence.last() - 1);
    if (!revert || (evidence.WasTriedAt(*revert) && !evidence.WasGoodAt(*revert))) return false;
    if (evidence.WasTriedAt(*revert)) {
      search.set_first(*revert);
    } else {
      StartTrial(range, search, *revert);
    }
    return true;
  }

  // One commit often has several effects, and its builds are there.
  bisect::Positions AroundKnownCulprit(const plan::Range& range, const Evidence& evidence) const {
    for (const size_t suspect : evidence.Suspects()) {
      const auto blames = [&](const plan::Search& other) {
        return other.shown().culprit().id() == range.commits(static_cast<int>(suspect)).id();
      };
      if (std::ranges::none_of(progress_.searches(), blames)) continue;
      bisect::Positions probes = {suspect - 1, suspect};
      std::erase_if(probes, [&](size_t commit) { return evidence.WasTriedAt(commit); });
      if (!probes.empty()) return probes;
    }
    return {};
  }

  // Results that fail alike can have different culprits, so the others are tried on both sides of this one.
  void Blame(const plan::Range& range, plan::Search& search, const Evidence& evidence) {
    const size_t culprit = evidence.Suspects().front();
    // It comes here again if it was stopped during its checks.
    if (!search.shown().has_culprit()) {
      SearchForFurtherChange(search, evidence, evidence.first(), culprit - 1);
      SearchForFurtherChange(search, evidence, culprit, evidence.last());
    }
    *search.mutable_shown()->mutable_culprit() = range.commits(static_cast<int>(culprit));
    search.mutable_shown()->set_confirmed(1);
    search.set_change(evidence.Change(culprit - 1, culprit));
    progress_.set_has_news(true);
    if (search.others().empty()) {
      ConcludeWithCulprit(search);
      return;
    }
    TellCulprit(search);
    for (const size_t commit : {culprit - 1, culprit}) {
      planning::NewJob job = PlanTrial(db_, job_, range, search, OthersOf(search), commit);
      plan::Trial& check = *search.add_checks();
      check.set_commit(commit);
      Launch(std::move(job), check, search.mutable_shown());
    }
  }

  void SearchForFurtherChange(const plan::Search& search, const Evidence& evidence, size_t first, size_t last) {
    if (!IsWorthSearching(search, evidence, first, last) || progress_.searches_size() >= kMaxSearches) return;
    plan::Search& further = *progress_.add_searches() = OffshootOf(search);
    further.set_first(first);
    further.set_last(last);
  }

  // The cases that the culprit does not explain get a search of their own.
  void WeighChecks(const plan::Range& range, plan::Search& search) {
    std::vector<v1::Result> explained;
    std::vector<v1::Result> unexplained;
    for (int other = 0; other < search.others_size(); ++other) {
      (IsConfirmed(range, search, other) ? explained : unexplained).push_back(search.others(other));
    }
    v1::Search& shown = *search.mutable_shown();
    shown.set_confirmed(1 + explained.size());
    // One part of a metric's change need not be every case's, and the search that it came from looks after them.
    if (!unexplained.empty() && !search.has_last() && progress_.searches_size() < kMaxSearches) {
      plan::Search rest = search;
      rest.clear_first();
      rest.clear_trials();
      rest.clear_rebuilt();
      *rest.mutable_shown()->mutable_example() = unexplained.front();
      rest.mutable_others()->Assign(unexplained.begin() + 1, unexplained.end());
      rest.mutable_shown()->set_results(unexplained.size());
      *progress_.add_searches() = OffshootOf(std::move(rest));
      shown.set_results(shown.results() - unexplained.size());
      search.mutable_others()->Assign(explained.begin(), explained.end());
    }
    ConcludeWithCulprit(search);
  }

  void StartTrial(const plan::Range& range, plan::Search& search, size_t commit) {
    planning::NewJob job = PlanTrial(db_, job_, range, search, ExampleOf(search), commit);
    plan::Trial& trial = *search.add_trials();
    trial.set_commit(commit);
    Launch(std::move(job), trial, search.mutable_shown());
  }

  void Launch(planning::NewJob job, plan::Trial& trial, v1::Search* shown = nullptr) {
    job.record.submitted_by = progress_.started_by();
    job.record.submitter_role = progress_.role();
    job.record.plan.set_priority(progress_.priority());
    job.record.plan.set_bisects(step_.bisection.job);
    job.record.plan.clear_max_failures();
    step_.launches.push_back({.job = std::move(job), .trial = &trial, .search = shown});
  }

  store::Database& db_;
  const store::JobRecord& job_;
  Step& step_;
  plan::Bisection& progress_;
};

}  // namespace

void AdvanceSearch(store::Database& db, const store::JobRecord& job, Step& step, plan::Search& search) {
  Course(db, job, step).Advance(search);
}

}  // namespace harrow::bisection

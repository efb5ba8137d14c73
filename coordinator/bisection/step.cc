#include "coordinator/bisection/step.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/bisection/findings.h"
#include "coordinator/bisection/searches.h"
#include "coordinator/bisection/trials.h"
#include "coordinator/planning/built_in_suites.h"

namespace harrow::bisection {
namespace {

// With more, a budget that is too small would leave them all half done.
constexpr int kSearchesAtOnce = 4;
// Two take little more card time than one, in two thirds of the rounds.
constexpr size_t kTrialsAtOnce = 2;
constexpr int kRepeats = 1;

using SearchState = bisect::Search::State;

bool IsOpen(const plan::Trial& trial) { return !trial.has_ended(); }

bisect::Search SearchAmong(const plan::Range& range, const plan::Search& search) {
  bisect::Target target = TargetOf(search, search.cases(0));
  for (const v1::Commit& commit : range.commits()) target.values.push_back(commit.id());
  std::vector<bisect::Trial> trials;
  for (const plan::Trial& trial : search.trials()) {
    if (trial.is_check()) continue;
    trials.push_back({.value = trial.commit(), .is_paired = target.IsPaired(), .result = trial.results(0)});
  }
  return {bisect::Judge(target, trials).Readings(), kRepeats};
}

std::string WhyNoCulprit(const plan::Range& range, const plan::Search& search,
                         const bisect::Search::Conclusion& conclusion) {
  const auto name = [&](size_t position) { return ShortCommit(range.commits(static_cast<int>(position)).id()); };
  if (conclusion.state == SearchState::kNoAnswer) {
    return fmt::format("no trial gave an answer; see job {}", search.trials(0).job());
  }
  if (conclusion.state == SearchState::kAllBad) return fmt::format("it now fails at {} too", name(0));
  if (conclusion.state == SearchState::kAllGood) {
    return search.shown().metric().empty() ? "it passed when it was tried again"
                                           : fmt::format("{} is the same at both ends", search.shown().metric());
  }
  if (conclusion.is_reversed) return "it was bad at the older commit, and good at the newer";
  return fmt::format("the {} commits from {} to {} could not be told apart", conclusion.suspects.size(),
                     name(conclusion.suspects.front()), name(conclusion.suspects.back()));
}

// Whether the search's case at this position, which is not its first, went bad between the two checks.
bool IsConfirmed(const plan::Range& range, const plan::Search& search, int position) {
  bisect::Target target = TargetOf(search, search.cases(position));
  std::vector<bisect::Trial> trials;
  for (const plan::Trial& check : search.trials()) {
    if (!check.is_check()) continue;
    target.values.push_back(range.commits(static_cast<int>(check.commit())).id());
    trials.push_back({.value = trials.size(), .is_paired = target.IsPaired(), .result = check.results(position - 1)});
  }
  const bisect::Judge judge(target, trials);
  return judge.Read(trials.front()) == bisect::Reading::kGood && judge.Read(trials.back()) == bisect::Reading::kBad;
}

class StepPlanner {
 public:
  StepPlanner(store::Database& db, const store::Blobs& blobs, absl::Time now, Step& step)
      : db_(db), blobs_(blobs), now_(now), step_(step), progress_(step.bisection.progress) {}

  void Plan() {
    const double seconds_under_way = CollectEndedJobs();
    const absl::Duration budget = FromProto(progress_.budget());
    if (!step_.bisection.stop_reason.empty()) {
      Stop(step_.bisection.stop_reason, seconds_under_way);
      return;
    }
    if (!progress_.has_searches()) OpenSearches(db_, Job(), progress_);
    int running = 0;
    // By position, as a search can add another.
    for (int i = 0; i < progress_.searches_size() && running < kSearchesAtOnce; ++i) {
      plan::Search& search = *progress_.mutable_searches(i);
      if (search.shown().is_running()) Advance(search);
      running += search.shown().is_running() ? 1 : 0;
    }
    step_.bisection.is_running = running > 0;
    if (running > 0 && absl::Seconds(progress_.card_seconds() + seconds_under_way) >= budget) {
      Stop(fmt::format("its budget of {} is spent", HumanDuration(budget)), seconds_under_way);
    }
  }

 private:
  const store::JobRecord& Job() {
    if (!job_) job_ = store::LoadJob(db_, step_.bisection.job);
    return *job_;
  }

  // Returns the card time of those that are left.
  double CollectEndedJobs() {
    double under_way = 0;
    const auto has_just_ended = [&](plan::Trial& trial) {
      if (trial.has_ended()) return false;
      const double seconds = CardSecondsOf(db_, trial.job(), now_);
      trial.set_has_ended(!store::IsUnfinished(db_, trial.job()));
      if (trial.has_ended()) progress_.set_card_seconds(progress_.card_seconds() + seconds);
      if (!trial.has_ended()) under_way += seconds;
      return trial.has_ended();
    };
    for (plan::Range& range : *progress_.mutable_ranges()) {
      if (!range.has_listing() || !has_just_ended(*range.mutable_listing())) continue;
      try {
        ReadListing(db_, blobs_, range);
      } catch (const Error& error) {
        range.set_problem(error.what());
      }
    }
    for (plan::Search& search : *progress_.mutable_searches()) {
      for (plan::Trial& trial : *search.mutable_trials()) {
        if (has_just_ended(trial)) ReadTrial(db_, search, trial);
      }
    }
    return under_way;
  }

  // What has not ended is forgotten, so that a later start can go on from here.
  void Stop(const std::string& reason, double seconds_under_way) {
    step_.launches.clear();
    const auto cancel = [&](const plan::Trial& trial) {
      if (trial.job() != 0) step_.cancellations.push_back(trial.job());
    };
    for (plan::Range& range : *progress_.mutable_ranges()) {
      if (range.listing().has_ended()) continue;
      cancel(range.listing());
      range.clear_listing();
    }
    for (plan::Search& search : *progress_.mutable_searches()) {
      if (!search.shown().is_running()) continue;
      auto& trials = *search.mutable_trials();
      const auto is_lost = [](const plan::Trial& trial) { return IsOpen(trial) || trial.is_check(); };
      for (const plan::Trial& trial : trials) {
        if (IsOpen(trial)) cancel(trial);
      }
      trials.erase(std::remove_if(trials.begin(), trials.end(), is_lost), trials.end());
      search.mutable_shown()->set_is_running(false);
    }
    progress_.set_card_seconds(progress_.card_seconds() + seconds_under_way);
    progress_.set_reason(reason);
    step_.bisection.is_running = false;
  }

  // Returns once it waits for a job, or has ended.
  void Advance(plan::Search& search) {
    while (search.shown().is_running() && std::ranges::none_of(search.trials(), IsOpen)) {
      plan::Range& range = *progress_.mutable_ranges(static_cast<int>(search.ranges(0)));
      search.mutable_shown()->set_repository(range.repository());
      if (!range.has_listing()) Launch(PlanListing(db_, Job(), range), *range.mutable_listing());
      if (IsOpen(range.listing())) return;
      if (!range.problem().empty()) {
        GiveUpOnRange(search, range.problem());
      } else if (std::ranges::any_of(search.trials(), &plan::Trial::is_check)) {
        WeighChecks(range, search);
      } else {
        Probe(range, search);
      }
    }
  }

  static void GiveUpOnRange(plan::Search& search, const std::string& reason) {
    search.mutable_ranges()->erase(search.ranges().begin());
    search.clear_trials();
    if (search.ranges().empty()) ConcludeWithoutCulprit(search, reason);
  }

  void Probe(const plan::Range& range, plan::Search& search) {
    const bisect::Search state = SearchAmong(range, search);
    const bisect::Search::Conclusion& conclusion = state.conclusion();
    const bisect::Positions& suspects = conclusion.suspects;
    bisect::Positions probes = AroundKnownCulprit(range, search, suspects);
    if (probes.empty()) probes = state.NextProbes(kTrialsAtOnce);
    for (const size_t commit : probes) StartTrial(range, search, commit, false);
    if (!probes.empty()) {
      Tell(search, suspects.empty() ? "one of " + Count(range.commits_size() - 1, "commit") + ", if any"
                                    : fmt::format("{} left, up to {}", Count(suspects.size(), "commit"),
                                                  ShortCommit(range.commits(static_cast<int>(suspects.back())).id())));
    } else if (suspects.size() != 1 || conclusion.is_reversed) {
      // If the commits made the difference, no other source is to blame.
      if (!suspects.empty()) search.mutable_ranges()->Truncate(1);
      GiveUpOnRange(search, WhyNoCulprit(range, search, conclusion));
    } else {
      Blame(range, search, suspects.front());
    }
  }

  // One commit often has several effects, and its builds are there.
  bisect::Positions AroundKnownCulprit(const plan::Range& range, const plan::Search& search,
                                       const bisect::Positions& suspects) const {
    for (const size_t suspect : suspects) {
      const auto blames = [&](const plan::Search& other) {
        return other.shown().culprit().id() == range.commits(static_cast<int>(suspect)).id();
      };
      if (suspect == 0 || std::ranges::none_of(progress_.searches(), blames)) continue;
      bisect::Positions probes = {suspect - 1, suspect};
      std::erase_if(probes,
                    [&](size_t one) { return std::ranges::count(search.trials(), one, &plan::Trial::commit) > 0; });
      if (!probes.empty()) return probes;
    }
    return {};
  }

  // Results that fail alike can have different culprits, so the others are tried on both sides of this one.
  void Blame(const plan::Range& range, plan::Search& search, size_t culprit) {
    *search.mutable_shown()->mutable_culprit() = range.commits(static_cast<int>(culprit));
    search.mutable_shown()->set_confirmed(1);
    progress_.set_has_news(true);
    Tell(search, "");
    if (search.cases_size() == 1) {
      Conclude(search);
      return;
    }
    for (const size_t commit : {culprit - 1, culprit}) StartTrial(range, search, commit, true);
  }

  // The cases that the culprit does not explain get a search of their own.
  void WeighChecks(const plan::Range& range, plan::Search& search) {
    plan::Search rest = search;
    rest.clear_cases();
    rest.clear_trials();
    for (int i = 1; i < search.cases_size(); ++i) {
      if (!IsConfirmed(range, search, i)) *rest.add_cases() = search.cases(i);
    }
    v1::Search& shown = *search.mutable_shown();
    shown.set_confirmed(search.cases_size() - rest.cases_size());
    if (!rest.cases().empty() && progress_.searches_size() < kMaxSearches) {
      v1::Search& split = *rest.mutable_shown();
      split.set_results(shown.results() - shown.confirmed());
      *split.mutable_example() = rest.cases(0);
      split.clear_culprit();
      split.clear_confirmed();
      split.clear_trial_job_ids();
      Tell(rest, "not searched yet");
      *progress_.add_searches() = std::move(rest);
      shown.set_results(shown.confirmed());
    }
    Tell(search, "");
    Conclude(search);
  }

  void StartTrial(const plan::Range& range, plan::Search& search, size_t commit, bool is_check) {
    plan::Trial& trial = *search.add_trials();
    trial.set_commit(commit);
    trial.set_is_check(is_check);
    Launch(PlanTrial(db_, Job(), range, search, trial), trial, search.mutable_shown());
  }

  void Launch(planning::NewJob job, plan::Trial& trial, v1::Search* shown = nullptr) {
    job.record.submitted_by = progress_.started_by();
    job.record.submitter_role = progress_.role();
    job.record.plan.set_priority(progress_.priority());
    job.record.plan.set_bisects(step_.bisection.job);
    job.record.plan.clear_max_failures();
    planning::StoreBuiltInFiles(job.record.plan, blobs_);
    step_.launches.push_back({.job = std::move(job), .trial = &trial, .search = shown});
  }

  store::Database& db_;
  const store::Blobs& blobs_;
  absl::Time now_;
  Step& step_;
  plan::Bisection& progress_;
  std::optional<store::JobRecord> job_;
};

}  // namespace

std::unique_ptr<Step> NextStep(store::Database& db, const store::Blobs& blobs, JobId job, absl::Time now) {
  const std::optional<store::BisectionRecord> before = store::FindBisection(db, job);
  if (!before || !before->is_running) return nullptr;
  auto step = std::make_unique<Step>(Step{.bisection = *before});
  StepPlanner(db, blobs, now, *step).Plan();
  const bool is_same = google::protobuf::util::MessageDifferencer::Equals(before->progress, step->bisection.progress);
  return is_same && step->bisection.is_running ? nullptr : std::move(step);
}

}  // namespace harrow::bisection

#include "coordinator/bisection/next_step.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "common/base/times.h"
#include "coordinator/bisection/course.h"
#include "coordinator/bisection/searches.h"
#include "coordinator/bisection/trials.h"
#include "coordinator/planning/built_in_suites.h"
#include "coordinator/store/access/tokens.h"

namespace harrow::bisection {
namespace {

// With more, a budget that is too small would leave them all half done.
constexpr int kSearchesAtOnce = 4;
class StepPlanner {
 public:
  StepPlanner(store::Database& db, const store::Blobs& blobs, absl::Time now, Step& step)
      : db_(db), blobs_(blobs), now_(now), step_(step), progress_(step.bisection.progress) {}

  void Plan() {
    const double seconds_under_way = CollectEndedJobs();
    const absl::Duration budget = FromProto(progress_.budget());
    if (const std::string reason = ReasonToStop(); !reason.empty()) {
      Stop(reason, seconds_under_way);
      return;
    }
    if (!progress_.has_searches()) OpenSearches(db_, Job(), progress_);
    int running = 0;
    // By position, as a search can add another.
    for (int i = 0; i < progress_.searches_size() && running < kSearchesAtOnce; ++i) {
      plan::Search& search = *progress_.mutable_searches(i);
      if (search.shown().is_running()) AdvanceSearch(db_, Job(), step_, search);
      running += search.shown().is_running() ? 1 : 0;
    }
    for (const Step::Launch& launch : step_.launches) planning::StoreBuiltInFiles(launch.job.record.plan, blobs_);
    step_.bisection.is_running = running > 0;
    if (running > 0 && absl::Seconds(progress_.card_seconds() + seconds_under_way) >= budget) {
      Stop(fmt::format("its budget of {} is spent; `harrow bisect {}` goes on", HumanDuration(budget),
                       step_.bisection.job),
           seconds_under_way);
    }
  }

 private:
  const store::JobRecord& Job() {
    if (!job_) job_ = store::LoadJob(db_, step_.bisection.job);
    return *job_;
  }

  std::string ReasonToStop() const {
    const std::string& owner = progress_.started_by();
    const bool may_submit =
        store::IsSchedule(owner) || std::ranges::any_of(store::UserTokens(db_), [&](const auto& token) {
          return token.name == owner && !token.HasExpired(now_);
        });
    return may_submit ? step_.bisection.stop_reason : fmt::format("token {} no longer works", owner);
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
        if (has_just_ended(trial)) ReadTrial(db_, ExampleOf(search), trial);
      }
      for (plan::Trial& check : *search.mutable_checks()) {
        if (has_just_ended(check)) ReadTrial(db_, OthersOf(search), check);
      }
    }
    return under_way;
  }

  // What has not ended is forgotten, so that a later start can go on from here.
  void Stop(const std::string& reason, double seconds_under_way) {
    step_.launches.clear();
    const auto cancel = [&](const plan::Trial& trial) {
      if (IsOpen(trial) && trial.job() != 0) step_.cancellations.push_back(trial.job());
    };
    for (plan::Range& range : *progress_.mutable_ranges()) {
      if (range.listing().has_ended()) continue;
      cancel(range.listing());
      range.clear_listing();
    }
    for (plan::Search& search : *progress_.mutable_searches()) {
      if (!search.shown().is_running()) continue;
      std::ranges::for_each(search.trials(), cancel);
      std::ranges::for_each(search.checks(), cancel);
      EraseTrials(*search.mutable_trials(), IsOpen);
      search.clear_checks();
      search.mutable_shown()->set_is_running(false);
    }
    progress_.set_card_seconds(progress_.card_seconds() + seconds_under_way);
    progress_.set_reason(reason);
    step_.bisection.is_running = false;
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

#include "coordinator/bisection/searches.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "common/bisect/judge.h"
#include "common/model/variant.h"
#include "coordinator/bisection/findings.h"
#include "coordinator/judging/lineage.h"
#include "coordinator/planning/sources.h"
#include "coordinator/query/filters.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/results.h"
#include "coordinator/store/triggers/bisections.h"

namespace harrow::bisection {
namespace {

constexpr size_t kMaxCasesOfSearch = 50;
// A metric that has moved further since an earlier bisection has another culprit too.
constexpr double kMostDrift = 0.05;

// What the results of one search have in common.
struct SearchKey {
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  std::string signature;
  std::string run;
  std::string metric;
  JobId last_good = 0;

  auto operator<=>(const SearchKey&) const = default;
};

SearchKey KeyOf(const plan::Search& search) {
  const v1::Search& shown = search.shown();
  return {shown.verdict(), shown.signature(), shown.example().run(), shown.metric(),
          static_cast<JobId>(shown.last_good_job_id())};
}

struct Member {
  // Among those of its task.
  size_t rank = 0;
  double task_seconds = 0;
  v1::Result result;
};

std::optional<int> RunNamed(const store::JobRecord& job, const std::string& id) {
  const auto run = std::ranges::find(job.plan.runs(), id, &plan::RunPlan::id);
  return run == job.plan.runs().end() ? std::nullopt : std::optional(static_cast<int>(run - job.plan.runs().begin()));
}

// A slowdown may be a suspect for some nights before it is confirmed.
bool WasGood(store::Database& db, const store::PastTask& task, const v1::Result& bad, const std::string& metric) {
  const std::optional<v1::Result> then = store::ResultOf(db, task.task, bad.case_());
  const auto is_in_doubt = [&](const v1::Measurement& one) {
    return one.metric() == metric && one.finding() == v1::FINDING_SUSPECT;
  };
  return then && then->outcome() == v1::OUTCOME_PASS && then->verdict() != v1::VERDICT_NEW_FAILURE &&
         (then->verdict() != v1::VERDICT_SLOWER || metric.empty()) &&
         std::ranges::none_of(then->measurements(), is_in_doubt);
}

// Of the job's name, or else its baseline. It is the job itself for a slowdown against another of its runs. Or 0.
JobId LastGoodJob(store::Database& db, const store::JobRecord& job, const judging::Lineage& lineage,
                  const v1::Result& bad, const std::string& metric) {
  const plan::RunPlan& run = job.plan.runs(RunNamed(job, bad.run()).value_or(0));
  if (bad.verdict() == v1::VERDICT_SLOWER && !run.against().empty()) return job.id;
  const store::SeriesKey key = {bad.suite(), bad.model(), FormatVariant(Sorted(bad.variant()))};
  JobId good = 0;
  const auto look = [&](const store::PastTask& task) {
    if (task.CountsOn(bad.card_model()) && WasGood(db, task, bad, metric)) good = task.job;
    return good == 0;
  };
  lineage.GoBackThroughOwn(db, key, look);
  if (good == 0) lineage.GoBackFromBaseline(db, key, look);
  return good;
}

std::map<SearchKey, std::vector<Member>> GroupResults(store::Database& db, const store::JobRecord& job) {
  v1::Filter filter;
  filter.add_verdicts(v1::VERDICT_NEW_FAILURE);
  filter.add_verdicts(v1::VERDICT_SLOWER);
  std::map<SearchKey, std::vector<Member>> groups;
  std::map<int, judging::Lineage> lineages;
  for (store::TaskResults& task : store::ResultsByTask(db, job.id, filter)) {
    const v1::Result& first = task.results.front();
    const int run = RunNamed(job, first.run()).value_or(0);
    if (job.plan.runs(run).is_old_side()) continue;
    const judging::Lineage& lineage = lineages.try_emplace(run, db, job, run).first->second;
    const std::vector<store::AttemptRecord> attempts = store::AttemptsOf(db, task.task);
    const double seconds = attempts.empty() ? 0 : store::SecondsOf(db, attempts.front().row);
    // History is read for only one of a task's cases that fail alike.
    std::map<SearchKey, std::pair<JobId, size_t>> alike;
    for (v1::Result& result : task.results) {
      SearchKey key = {result.verdict(), query::CauseSignature(result), result.run()};
      if (result.outcome() == v1::OUTCOME_PASS) key.metric = bisect::RegressedMetric(result).value_or("");
      if (!alike.contains(key)) alike[key].first = LastGoodJob(db, job, lineage, result, key.metric);
      auto& [last_good, count] = alike[key];
      key.last_good = last_good;
      query::AddSignature(result);
      groups[key].push_back({.rank = count++, .task_seconds = seconds, .result = std::move(result)});
    }
  }
  return groups;
}

uint32_t RangeFor(const store::JobRecord& job, const planning::Source& bad, const std::string& good,
                  plan::Bisection& bisection) {
  const std::string& run = job.plan.runs(bad.run).id();
  const auto known = std::ranges::find_if(bisection.ranges(), [&](const plan::Range& range) {
    return range.run() == run && range.suite() == bad.suite && range.good() == good && range.problem().empty();
  });
  if (known != bisection.ranges().end()) return known - bisection.ranges().begin();
  plan::Range& range = *bisection.add_ranges();
  range.set_run(run);
  range.set_suite(bad.suite);
  range.set_repository(bad.revision.repository);
  range.set_good(good);
  range.set_bad(bad.commit);
  return bisection.ranges_size() - 1;
}

// Gives the search a range for each source that has moved. Returns why there is none, if so.
std::string AddRanges(store::Database& db, const store::JobRecord& job, const SearchKey& key, plan::Search& search,
                      plan::Bisection& bisection) {
  const int run = RunNamed(job, key.run).value_or(0);
  const std::vector<planning::Source> sources = planning::SourcesBehind(job, run);
  if (sources.empty()) return "neither its suite nor one that it needs has a `source`";
  if (key.last_good == 0) return "it has not been good in an earlier job of this name";
  if (!store::HasJob(db, key.last_good)) return fmt::format("job {}, in which it was good, is deleted", key.last_good);
  const store::JobRecord good = store::LoadJob(db, key.last_good);
  const std::optional<int> good_run = good.id == job.id ? planning::OldSideOf(job.plan, run) : RunNamed(good, key.run);
  const auto earlier = good_run ? planning::SourcesBehind(good, *good_run) : std::vector<planning::Source>();
  std::string obstacle = fmt::format("job {}, in which it was good, did not say which commit it tested", good.id);
  for (const planning::Source& source : sources) {
    const auto before = std::ranges::find(earlier, source.suite, &planning::Source::suite);
    if (before == earlier.end()) continue;
    obstacle = fmt::format("job {}, in which it was good, also tested {}", good.id, ShortCommit(source.commit));
    if (before->commit != source.commit) search.add_ranges(RangeFor(job, source, before->commit, bisection));
  }
  return search.ranges().empty() ? obstacle : "";
}

bool IsLowerBetter(const store::JobRecord& job, const v1::Result& result, const std::string& metric) {
  for (const plan::StagePlan& stage : job.plan.runs(RunNamed(job, result.run()).value_or(0)).stages()) {
    const auto& directions = stage.suite().lower_is_better();
    if (stage.suite().name() == result.suite() && directions.contains(metric)) return directions.at(metric);
  }
  return true;
}

plan::Search NewSearch(store::Database& db, const store::JobRecord& job, const SearchKey& key,
                       std::vector<Member> members, plan::Bisection& bisection) {
  // One from each task before any task's second, since a task's cases tend to break together.
  std::ranges::stable_sort(members, {}, [](const Member& one) { return std::pair(one.rank, one.task_seconds); });
  plan::Search search;
  v1::Search& shown = *search.mutable_shown();
  shown.set_verdict(key.verdict);
  shown.set_signature(key.signature);
  shown.set_metric(key.metric);
  shown.set_last_good_job_id(key.last_good);
  shown.set_results(members.size());
  shown.set_is_running(true);
  search.set_first_results(members.size());
  members.resize(std::min(members.size(), kMaxCasesOfSearch));
  for (Member& member : members) {
    *(shown.has_example() ? search.add_others() : shown.mutable_example()) = std::move(member.result);
  }
  search.set_lower_is_better(IsLowerBetter(job, shown.example(), key.metric));
  TellProgress(search, "not searched yet");
  if (const std::string obstacle = AddRanges(db, job, key, search, bisection); !obstacle.empty()) {
    ConcludeWithoutCulprit(search, obstacle);
  }
  return search;
}

bool IsSameCase(const v1::Result& a, const v1::Result& b) {
  return a.suite() == b.suite() && a.model() == b.model() && a.case_() == b.case_() &&
         Sorted(a.variant()) == Sorted(b.variant());
}

// Tonight's result of an earlier search's example, if that search is about the same trouble.
const v1::Result* Successor(const plan::Search& earlier, SearchKey key, const std::vector<Member>& members) {
  const v1::Result& then = earlier.shown().example();
  // That of a slowdown is worded by how it was found.
  if (key.verdict == v1::VERDICT_SLOWER) key.signature = earlier.shown().signature();
  if (KeyOf(earlier) != key || earlier.first_results() != members.size()) return nullptr;
  const auto now = std::ranges::find_if(members, [&](const Member& member) { return IsSameCase(member.result, then); });
  if (now == members.end()) return nullptr;
  const bool has_moved =
      !key.metric.empty() && std::abs(now->result.metrics().at(key.metric) - then.metrics().at(key.metric)) >
                                 kMostDrift * std::abs(then.metrics().at(key.metric));
  return has_moved ? nullptr : &now->result;
}

// None unless all have come to an end. A person who asks wants another try at whatever has no culprit.
std::vector<plan::Search> SettledSearches(const plan::Bisection& earlier, const SearchKey& key,
                                          const std::vector<Member>& members, bool is_automatic) {
  std::vector<plan::Search> searches;
  for (const plan::Search& search : earlier.searches()) {
    const v1::Result* example = Successor(search, key, members);
    if (example == nullptr) continue;
    if (!search.is_concluded() || (!is_automatic && !search.shown().has_culprit())) return {};
    v1::Search& shown = *searches.emplace_back(search).mutable_shown();
    *shown.mutable_example() = *example;
    shown.set_signature(key.signature);
  }
  return searches;
}

void StartAfresh(store::Database& db, const store::JobRecord& job, plan::Search& search, plan::Bisection& bisection) {
  search.clear_is_concluded();
  search.clear_ranges();
  search.clear_first();
  search.clear_last();
  search.clear_trials();
  search.clear_checks();
  search.clear_rebuilt();
  if (search.shown().has_culprit()) search.set_allocated_presumed(search.mutable_shown()->release_culprit());
  search.mutable_shown()->set_is_running(true);
  TellProgress(search, "not searched yet");
  if (const std::string obstacle = AddRanges(db, job, KeyOf(search), search, bisection); !obstacle.empty()) {
    ConcludeWithoutCulprit(search, obstacle);
  }
}

// Findings are only as trustworthy as the token whose trials made them.
plan::Bisection EarlierBisection(store::Database& db, const store::JobRecord& job, const plan::Bisection& own) {
  std::optional<store::BisectionRecord> earlier;
  store::ForEachJobNamed(db, job.plan.name(), job.submitted_by, [&](const store::NamedJob& other) {
    if (other.id < job.id && !other.is_partial) earlier = store::FindBisection(db, other.id);
    return other.id >= job.id || (!earlier && !other.IsGood());
  });
  const bool is_trusted =
      earlier && (earlier->progress.role() == v1::ROLE_ADMIN || earlier->progress.started_by() == own.started_by());
  return is_trusted ? earlier->progress : plan::Bisection();
}

// After a restart by hand, one that was cut short goes on where it was, and one that found nothing starts afresh.
void Reopen(store::Database& db, const store::JobRecord& job, plan::Search& search, plan::Bisection& bisection) {
  // Also a search for a further step of a metric would only find the first again.
  const auto explains_it = [&](const plan::Search& other) {
    return other.shown().has_culprit() && KeyOf(other) == KeyOf(search) &&
           IsSameCase(other.shown().example(), search.shown().example());
  };
  if (search.is_concluded() && std::ranges::any_of(bisection.searches(), explains_it)) return;
  search.mutable_shown()->set_is_running(true);
  if (search.is_concluded()) StartAfresh(db, job, search, bisection);
}

}  // namespace

void OpenSearches(store::Database& db, const store::JobRecord& job, plan::Bisection& bisection) {
  bisection.set_has_searches(true);
  if (!bisection.searches().empty()) {
    for (plan::Search& search : *bisection.mutable_searches()) Reopen(db, job, search, bisection);
    return;
  }
  const std::map<SearchKey, std::vector<Member>> by_key = GroupResults(db, job);
  std::vector<std::pair<SearchKey, std::vector<Member>>> groups(by_key.begin(), by_key.end());
  std::ranges::stable_sort(groups, std::greater(), [](const auto& group) { return group.second.size(); });
  const plan::Bisection earlier = EarlierBisection(db, job, bisection);
  for (auto& [key, members] : groups) {
    std::vector<plan::Search> searches = SettledSearches(earlier, key, members, bisection.is_automatic());
    for (plan::Search& search : searches) {
      if (search.shown().has_culprit()) StartAfresh(db, job, search, bisection);
    }
    if (searches.empty() && bisection.searches_size() < kMaxSearches) {
      searches.push_back(NewSearch(db, job, key, std::move(members), bisection));
    }
    if (searches.empty()) bisection.set_left_out(bisection.left_out() + 1);
    for (plan::Search& search : searches) *bisection.add_searches() = std::move(search);
  }
}

}  // namespace harrow::bisection

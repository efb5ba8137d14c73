#include "coordinator/verdict/gate.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/model/measurement.h"
#include "common/model/variant.h"
#include "common/model/words.h"

namespace harrow::verdict {
namespace {

size_t CountOf(const CaseCounts& cases, v1::Verdict verdict) {
  return cases.by_verdict.contains(verdict) ? cases.by_verdict.at(verdict) : 0;
}

size_t CountAll(const CaseCounts& cases) {
  size_t all = 0;
  for (const auto& [verdict, count] : cases.by_verdict) all += count;
  return all;
}

Names ObjectionsOf(v1::Gate gate, const CaseCounts& cases) {
  Names objections;
  const auto object = [&](v1::Verdict verdict, std::string_view noun) {
    if (const size_t count = CountOf(cases, verdict); count > 0) objections.push_back(Count(count, noun));
  };
  if (gate == v1::GATE_NONE) return objections;
  object(v1::VERDICT_NEW_FAILURE, gate == v1::GATE_BASELINE ? "regression" : "new failure");
  object(v1::VERDICT_SLOWER, "slowdown");
  if (gate == v1::GATE_STRICT) {
    const size_t general = objections.size();
    object(v1::VERDICT_KNOWN_FAILURE, "known failure");
    object(v1::VERDICT_FLAKY, "flaky result");
    object(v1::VERDICT_SKIPPED, "skip");
    if (objections.size() > general) objections.back() += " under the strict gate";
  }
  return objections;
}

// "50 cases lost (30 gone, 20 newly skipped; max_lost is 6)"
std::string DescribeLosses(const LossCounts& lost, size_t max_lost) {
  Names kinds;
  if (lost.gone > lost.cut_off) kinds.push_back(fmt::format("{} gone", lost.gone - lost.cut_off));
  if (lost.cut_off > 0) {
    kinds.push_back(fmt::format("{} after a failure at which a task may have stopped", lost.cut_off));
  }
  if (lost.skipped > lost.skipped_models) {
    kinds.push_back(fmt::format("{} newly skipped", lost.skipped - lost.skipped_models));
  }
  if (lost.skipped_models > 0) kinds.push_back(Count(lost.skipped_models, "skipped model") + " that should pass");
  return fmt::format("{} lost ({}{})", Count(lost.Total(), "case"), absl::StrJoin(kinds, ", "),
                     lost.Total() > max_lost ? fmt::format("; max_lost is {}", max_lost) : "");
}

// One phrase, for the first of them and how many more there are.
Names DescribeGeomeans(const Speed& speed, v1::Finding finding) {
  const auto first = std::ranges::find(speed.geomeans, finding, &v1::GeomeanVerdict::finding);
  if (first == speed.geomeans.end()) return {};
  const size_t more = std::ranges::count(speed.geomeans, finding, &v1::GeomeanVerdict::finding) - 1;
  const std::string variant = FormatVariant(Sorted(first->variant()));
  return {fmt::format("a {} geomean of {} in {}{}: {}{}", Word(finding), first->metric(), first->suite(),
                      variant.empty() ? "" : " [" + variant + ']', DescribeEstimate(first->estimate(), "model"),
                      more == 0 ? "" : fmt::format(", and {} more", more))};
}

Names DescribeDoubts(const Speed& speed) {
  constexpr size_t kMaxNamed = 3;
  Names remarks = DescribeGeomeans(speed, v1::FINDING_SUSPECT);
  for (const auto& [finding, count] : speed.doubts) {
    if (finding == v1::FINDING_SUSPECT) remarks.push_back(Count(count, "suspected slowdown"));
    if (finding == v1::FINDING_TOO_NOISY) remarks.push_back(Count(count, "result") + " too noisy to tell");
    if (finding == v1::FINDING_NOT_COMPARED) remarks.push_back(Count(count, "result") + " not compared");
  }
  if (const size_t changed = speed.changed_machines.size(); changed > 0) {
    const std::string which =
        changed > kMaxNamed ? Count(changed, "machine") : absl::StrJoin(speed.changed_machines, " and ");
    remarks.push_back("a change of the machine on " + which);
  }
  return remarks;
}

}  // namespace

size_t MaxLost(const storage::v1::LossLimit& limit, const CaseCounts& cases, const LossCounts& lost) {
  constexpr double kDefaultPercent = 5;
  constexpr size_t kDefaultAtMost = 1000;
  const auto share = [&](double percent) {
    return static_cast<size_t>(std::ceil(static_cast<double>(CountAll(cases) + lost.gone) * percent / 100));
  };
  if (limit.has_cases()) return limit.cases();
  return limit.has_percent() ? share(limit.percent()) : std::min(share(kDefaultPercent), kDefaultAtMost);
}

Ending JudgeRun(v1::Gate gate, const CaseCounts& cases, const LossCounts& lost, size_t max_lost, const Speed& speed) {
  Names reasons = ObjectionsOf(gate, cases);
  const Names slower_geomeans = DescribeGeomeans(speed, v1::FINDING_SLOWER);
  if (gate != v1::GATE_NONE) reasons.insert(reasons.end(), slower_geomeans.begin(), slower_geomeans.end());
  const bool has_failed = !reasons.empty();
  const size_t missing = CountOf(cases, v1::VERDICT_MISSING);
  if (!has_failed && missing > cases.unreached) {
    reasons.push_back(Count(missing - cases.unreached, "result") + " missing");
  }
  if (cases.unreached > 0) reasons.push_back(Count(cases.unreached, "case") + " missing because a task stopped early");
  if (!has_failed && CountOf(cases, v1::VERDICT_SKIPPED) == CountAll(cases)) {
    reasons.emplace_back("everything was skipped");
  }
  if (reasons.empty() && speed.is_unmeasured) {
    reasons.emplace_back("nothing was compared, as no result has any of the suite's `metrics`");
  }
  Ending ending = {.state = v1::STATE_PASSED,
                   .has_lost_too_much = lost.Total() > max_lost || lost.cut_off + lost.skipped_models > 0};
  if (!reasons.empty() || ending.has_lost_too_much) ending.state = has_failed ? v1::STATE_FAILED : v1::STATE_INCOMPLETE;
  if (lost.Total() > 0) reasons.push_back(DescribeLosses(lost, max_lost));
  std::ranges::move(DescribeDoubts(speed), std::back_inserter(reasons));
  ending.reason = absl::StrJoin(reasons, ", ");
  return ending;
}

v1::State JudgeJob(std::span<const v1::State> runs) {
  for (const v1::State state : {v1::STATE_CANCELLED, v1::STATE_FAILED, v1::STATE_INCOMPLETE}) {
    if (std::ranges::find(runs, state) != runs.end()) return state;
  }
  return v1::STATE_PASSED;
}

}  // namespace harrow::verdict

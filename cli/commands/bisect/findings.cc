#include "cli/commands/bisect/findings.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/output/descriptions.h"
#include "cli/output/table.h"
#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::cli::bisect {

Findings::Findings(const Target& target, const std::vector<Trial>& trials, int repeats)
    : target_(target),
      trials_(trials),
      judge_(target, trials),
      search_(judge_.Readings(), repeats),
      conclusion_(search_.conclusion()) {}

bool Findings::HasCulprit() const { return conclusion_.suspects.size() == 1; }

std::string Findings::Headline() const {
  const Positions& suspects = conclusion_.suspects;
  switch (conclusion_.state) {
    case Search::State::kNoAnswer: return "No value gave an answer. Check the values, and the logs of a trial.";
    case Search::State::kAllBad: return "It is bad at both ends of the list. Add older values.";
    case Search::State::kAllGood:
      return target_.metric.empty()
                 ? "It is good at both ends of the list. Add newer values, or try another param."
                 : fmt::format("Both ends of the list have about the same {}. Add values, or try another param.",
                               target_.metric);
    case Search::State::kNarrowed: break;
  }
  if (HasCulprit()) return fmt::format("The first bad {} is {}.", target_.param, Value(suspects.back()));
  return fmt::format("The first bad {} is one of the {} from {} to {}.", target_.param, suspects.size(),
                     Value(suspects.front()), Value(suspects.back()));
}

std::string Findings::Describe(const Trial& trial) const {
  const std::string detail = DetailOf(trial);
  return fmt::format("{} (job {}){}", WordFor(trial), trial.job, detail.empty() ? "" : ": " + detail);
}

void Findings::PrintTable() const {
  Out().PrintLine(Out().Painted(Printable(Headline()), Colour::kBold));
  if (conclusion_.state == Search::State::kNarrowed) {
    Out().PrintLine(fmt::format("  {}: {}", Value(conclusion_.suspects.back()), Score(conclusion_.suspects.back())));
    Out().PrintLine(
        fmt::format("  {}, the last good one: {}", Value(conclusion_.last_good), Score(conclusion_.last_good)));
  }
  for (const std::string& caveat : Caveats()) Out().PrintLine(Printable(caveat));

  Table table(Out(), {"VALUE", "TRIALS", "JOBS", "DETAIL"});
  for (size_t value = 0; value < target_.values.size(); ++value) {
    Names jobs;
    std::string detail;
    for (const Trial& trial : TrialsAt(value)) {
      jobs.push_back(std::to_string(trial.job));
      if (!DetailOf(trial).empty()) detail = DetailOf(trial);
    }
    if (!jobs.empty()) table.Add({Value(value), Score(value), absl::StrJoin(jobs, ","), detail});
  }
  table.FinishAsParagraph();
  Out().PrintLine(fmt::format("\n{} in {}.", Count(trials_.size(), "trial"), Count(trials_.back().round, "round")));
}

Record Findings::ToRecord() const {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const std::optional<double>& number) { return number ? Json(*number) : Json(); };
  Names suspects;
  for (const size_t value : conclusion_.suspects) suspects.push_back(Value(value));
  Json trials = Json::array();
  for (const Trial& trial : trials_) {
    trials.push_back({{"value", Value(trial.value)},
                      {"round", trial.round},
                      {"job", trial.job},
                      {"reading", WordFor(trial)},
                      {"outcome", Word(trial.result.outcome())},
                      {"measured", or_null(judge_.MetricOf(trial))},
                      {"message", trial.result.message()}});
  }
  const v1::Result& original = target_.original;
  return Record(Json{{"first_bad", HasCulprit() ? Json(suspects.back()) : Json()},
                     {"last_good", suspects.empty() ? Json() : Json(Value(conclusion_.last_good))},
                     {"suspects", suspects},
                     {"summary", Headline()},
                     {"notes", Caveats()},
                     {"job", target_.job.id()},
                     {"run", original.run()},
                     {"suite", original.suite()},
                     {"variant", Sorted(original.variant())},
                     {"model", original.model()},
                     {"case", original.case_()},
                     {"param", target_.param},
                     {"is_newest_first", conclusion_.is_reversed},
                     {"metric", target_.metric.empty() ? Json() : Json(target_.metric)},
                     {"threshold", or_null(judge_.threshold())},
                     {"rounds", trials_.back().round},
                     {"trials", trials}});
}

std::vector<Trial> Findings::TrialsAt(size_t value) const {
  std::vector<Trial> trials;
  std::ranges::copy_if(trials_, std::back_inserter(trials), [&](const Trial& trial) { return trial.value == value; });
  return trials;
}

std::string Findings::WordFor(const Trial& trial) const {
  switch (judge_.Read(trial)) {
    case Reading::kGood: return target_.metric.empty() || judge_.threshold() ? "good" : "measured";
    case Reading::kBad: return "bad";
    case Reading::kMixed: return "flaky";
    case Reading::kUnusable: break;
  }
  return "skipped";
}

std::string Findings::DetailOf(const Trial& trial) const {
  if (const auto measured = judge_.MetricOf(trial)) return fmt::format("{}={:.4g}", target_.metric, *measured);
  if (trial.result.outcome() == v1::OUTCOME_PASS) {
    return target_.metric.empty() ? "" : "it passed without " + target_.metric;
  }
  const std::string detail = Detail(trial.result);
  return (judge_.FailsOtherwise(trial) ? "another failure: " : "") +
         (detail.empty() ? Word(trial.result.outcome()) : Shortened(detail, 200));
}

std::string Findings::Score(size_t value) const {
  std::map<std::string, int> counts;
  for (const Trial& trial : TrialsAt(value)) ++counts[WordFor(trial)];
  Names parts;
  for (const auto& [word, count] : counts) parts.push_back(fmt::format("{} {}", count, word));
  return absl::StrJoin(parts, ", ");
}

Names Findings::Caveats() const {
  Names caveats;
  if (conclusion_.state != Search::State::kNarrowed) return caveats;
  if (conclusion_.is_reversed) {
    caveats.emplace_back("The list goes from bad to good, so it was read as newest first.");
  }
  if (!HasCulprit()) {
    caveats.emplace_back("All but the last of them gave no steady answer, so the search cannot tell them apart.");
    const auto is_in_the_way = [&](const Trial& trial) {
      return judge_.FailsOtherwise(trial) && std::ranges::count(conclusion_.suspects, trial.value) > 0;
    };
    if (std::ranges::any_of(trials_, is_in_the_way)) {
      caveats.emplace_back("Some of them fail in another way; --any-failure counts that as bad too.");
    }
  }
  if (!conclusion_.later_good.empty()) {
    caveats.push_back(fmt::format("A later value, {}, was good: the case is flaky, or it broke more than once.",
                                  Value(conclusion_.later_good.front())));
  }
  if (const std::optional<double> threshold = judge_.threshold()) {
    caveats.push_back(fmt::format("Bad means {} {} {:.4g}, halfway between the two ends.", target_.metric,
                                  target_.lower_is_better ? "above" : "below", *threshold));
    if (IsGradual()) {
      caveats.emplace_back("This step is less than half of the whole change, so others share the blame.");
    }
  }
  return caveats;
}

bool Findings::IsGradual() const {
  const auto at = [&](size_t value) { return judge_.MetricAt(value).value_or(0); };
  size_t outermost = conclusion_.last_good;
  for (const Trial& trial : trials_) {
    if (judge_.MetricOf(trial)) outermost = std::min(outermost, trial.value);
  }
  const double half_of_change = std::abs(judge_.threshold().value_or(0) - at(outermost));
  return std::abs(at(conclusion_.suspects.back()) - at(conclusion_.last_good)) < half_of_change;
}

}  // namespace harrow::cli::bisect

#include "cli/commands/report/statistics.h"

#include <algorithm>
#include <cmath>

#include "common/model/words.h"

namespace harrow::cli::report {

void Totals::Add(const Group& group) {
  missing += group.unfinished;
  for (const v1::Result& result : group.results) {
    ++verdicts[result.verdict()];
    if (result.outcome() == v1::OUTCOME_PASS) {
      ++passed;
    } else if (result.outcome() == v1::OUTCOME_SKIP) {
      ++skipped;
    } else {
      ++(IsFailure(result.outcome()) ? failed : missing);
    }
  }
}

double Totals::PassRate() const {
  if (passed == 0) return 0;
  const double rate = static_cast<double>(passed) / static_cast<double>(Planned());
  return passed == Planned() ? rate : std::min(rate, 0.999);
}

Totals TotalsOf(const Group& group) {
  Totals totals;
  totals.Add(group);
  return totals;
}

Totals TotalsOf(const Report& report) {
  Totals totals;
  for (const Group& group : report.groups()) totals.Add(group);
  return totals;
}

void Geomean::Add(const Group& group, const std::string& metric) {
  for (const v1::Result& result : group.results) {
    const auto value = result.metrics().find(metric);
    const bool counts = result.outcome() == v1::OUTCOME_PASS && value != result.metrics().end() && value->second > 0;
    if (counts) sum_of_logs += std::log(value->second);
    (counts ? covered : left_out).push_back(CaseName(result));
  }
}

double Geomean::Value() const { return std::exp(sum_of_logs / static_cast<double>(covered.size())); }

Names JudgedMetrics(const Group& group) {
  Names metrics = KeysOf(Sorted(group.suite->lower_is_better()));
  std::erase_if(metrics, [&](const std::string& metric) {
    return std::ranges::none_of(group.results, [&](const v1::Result& r) { return r.metrics().contains(metric); });
  });
  return metrics;
}

}  // namespace harrow::cli::report

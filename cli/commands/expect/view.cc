#include "cli/commands/expect/view.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/commands/expect/baseline_word.h"
#include "cli/output/json.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/formats/expectation_file.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

Record RecordOfExpectation(const v1::Expectation& expectation) {
  return Record({{"suite", expectation.suite()},
                 {"model", expectation.model()},
                 {"case", expectation.case_()},
                 {"variant", Sorted(expectation.variant())},
                 {"labels", Sorted(expectation.labels())},
                 {"outcome", Word(expectation.outcome())},
                 {"status", expectation.status()},
                 {"limits", Sorted(expectation.limits())},
                 {"metrics", Sorted(expectation.metrics())},
                 {"reason", expectation.reason()},
                 {"expires_at", TimeJson(expectation.expires_at())},
                 {"is_expired", IsExpired(expectation)},
                 {"source", expectation.source()},
                 {"set_by", expectation.set_by()},
                 {"set_at", TimeJson(expectation.set_at())}});
}

std::string ExpiryOf(const v1::Expectation& expectation) {
  if (!expectation.has_expires_at()) return "";
  return (IsExpired(expectation) ? "expired " : "") + LocalTime(expectation.expires_at());
}

}  // namespace

std::string Coverage(const Expectations& expectations) {
  std::set<std::string> models;
  std::map<std::string, Names> axes;
  for (const v1::Expectation& expectation : expectations) {
    models.insert(expectation.model());
    for (const auto& [axis, value] : expectation.variant()) {
      if (std::ranges::count(axes[axis], value) == 0) axes[axis].push_back(value);
    }
  }
  const v1::Expectation& first = expectations.front();
  std::string text = fmt::format("{} of {},", Count(models.size(), "model"), first.suite());
  for (const auto& [axis, values] : axes) text += fmt::format(" {}={}", axis, absl::StrJoin(values, ","));
  return fmt::format("{}{}, on {}", text, axes.empty() ? " in any variant" : "",
                     first.labels().empty() ? "any device" : Assignments(first.labels()));
}

void PrintExpectations(const Expectations& expectations, Format format, std::string_view when_empty) {
  Listing listing(format, RecordOfExpectation({}),
                  {"SUITE", "MODEL", "CASE", "VARIANT", "LABELS", "OUTCOME", "STATUS", "LIMITS", "EXPIRES", "REASON"});
  for (const v1::Expectation& each : expectations) {
    const std::string outcome = Word(each.outcome());
    listing.Add(
        RecordOfExpectation(each),
        {each.suite(), each.model(), each.case_(), VariantValues(each.variant()), Assignments(each.labels()), outcome,
         each.status() == outcome ? "" : each.status(), LimitsOf(each), ExpiryOf(each), each.reason()});
  }
  listing.Finish(when_empty);
}

}  // namespace harrow::cli

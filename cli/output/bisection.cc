#include "cli/output/bisection.h"

#include <fmt/core.h>

#include "cli/output/descriptions.h"
#include "cli/output/json.h"
#include "cli/output/terminal.h"
#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::cli {

std::string SubjectOfSearch(const v1::Search& search) {
  return Subject(search.example()) + (search.metric().empty() ? ": " + search.signature() : ", by " + search.metric());
}

void PrintBisection(const v1::Job& job) {
  const v1::Bisection& bisection = job.bisection();
  Out().PrintLine(fmt::format(
      "{} {}, with {} of {} of card time{}", Out().Painted(fmt::format("Bisection of job {}", job.id()), Colour::kBold),
      bisection.is_running() ? "is running" : "has ended", HumanDuration(absl::Seconds(bisection.card_seconds())),
      HumanDuration(absl::Seconds(bisection.budget_seconds())),
      bisection.reason().empty() ? "" : ": " + Printable(bisection.reason())));
  for (const v1::Search& search : bisection.searches()) {
    Out().PrintLine("  " + Printable(search.summary()));
    Out().PrintLine("    such as " + Printable(SubjectOfSearch(search)));
  }
}

Json SearchJson(const v1::Search& search) {
  const v1::Result& example = search.example();
  const auto or_null = [](bool is_set, const auto& value) { return is_set ? Json(value) : Json(); };
  return {{"verdict", Word(search.verdict())},
          {"signature", search.signature()},
          {"results", search.results()},
          {"confirmed", search.confirmed()},
          {"run", example.run()},
          {"suite", example.suite()},
          {"variant", Sorted(example.variant())},
          {"model", example.model()},
          {"case", example.case_()},
          {"metric", or_null(!search.metric().empty(), search.metric())},
          {"is_running", search.is_running()},
          {"summary", search.summary()},
          {"repository", search.repository()},
          {"culprit", or_null(search.has_culprit(), search.culprit().id())},
          {"subject", search.culprit().subject()},
          {"last_good_job", or_null(search.last_good_job_id() != 0, search.last_good_job_id())},
          {"trials", ArrayOf(search.trial_job_ids(), [](uint64_t job) { return Json(job); })}};
}

Json BisectionJson(const v1::Bisection& bisection) {
  return {{"is_running", bisection.is_running()},
          {"reason", bisection.reason()},
          {"budget_seconds", bisection.budget_seconds()},
          {"card_seconds", bisection.card_seconds()},
          {"searches", ArrayOf(bisection.searches(), SearchJson)}};
}

}  // namespace harrow::cli

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/bisection.h"
#include "cli/output/descriptions.h"
#include "cli/output/history_records.h"
#include "cli/output/listing.h"
#include "common/base/text.h"
#include "common/model/measurement.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

size_t CountOfKind(const v1::CompareJobsResponse& comparison, v1::ChangeKind kind) {
  return std::ranges::count(comparison.changes(), kind, &v1::Change::kind);
}

std::string PercentChange(double before, double after) { return fmt::format("{:+.1f}%", 100 * (after / before - 1)); }

std::string ChangeDetail(const v1::Change& change) {
  const v1::Result& result = change.new_result();
  if (const std::string& metric = change.metric(); !metric.empty()) {
    return fmt::format("{} {}{}", metric,
                       PercentChange(change.old_result().metrics().at(metric), result.metrics().at(metric)),
                       result.verdict() == v1::VERDICT_SLOWER ? " between the jobs; judged: " + result.note() : "");
  }
  if (BreaksLimit(result)) return result.note();
  const bool is_flaky = result.verdict() == v1::VERDICT_FLAKY;
  return is_flaky ? "flaky: " + result.note() : result.message();
}

void PrintGeomeans(const v1::CompareJobsResponse& comparison) {
  Table table(Out(), {"GEOMEAN", "SUITE", "VARIANT", "OLD", "NEW", "BY", "COVERS"});
  for (const v1::Geomean& g : comparison.geomeans()) {
    std::string covers = fmt::format("{} of {}", g.models_size(), Count(g.models_size() + g.left_out_size(), "model"));
    if (!g.left_out().empty()) covers += "; not " + CutToWidth(absl::StrJoin(g.left_out(), ", "), 100);
    table.Add({fmt::format("{} ({} is better)", g.metric(), g.lower_is_better() ? "lower" : "higher"), g.suite(),
               VariantValues(g.variant()), fmt::format("{:.4g}", g.old_value()), fmt::format("{:.4g}", g.new_value()),
               PercentChange(g.old_value(), g.new_value()), covers});
  }
  table.FinishAsParagraph();
}

void PrintDifferences(const char* heading, const google::protobuf::RepeatedPtrField<v1::Difference>& differences) {
  Table table(Out(), {heading, "OLD", "NEW"});
  for (const v1::Difference& one : differences) table.Add({one.name(), one.old_value(), one.new_value()});
  table.FinishAsParagraph();
}

void PrintComparison(const v1::CompareJobsResponse& comparison) {
  Names counts;
  for (int number = 1; number <= v1::ChangeKind_MAX; ++number) {
    const auto kind = static_cast<v1::ChangeKind>(number);
    const size_t count = CountOfKind(comparison, kind);
    const bool is_noun = kind == v1::CHANGE_KIND_REGRESSION || kind == v1::CHANGE_KIND_PROGRESSION;
    if (count == 0 && kind != v1::CHANGE_KIND_REGRESSION) continue;
    counts.push_back(is_noun ? Count(count, Word(kind)) : fmt::format("{} {}", count, Word(kind)));
  }
  Out().PrintLine(fmt::format("Job {} against job {}, with {} in common: {}", comparison.new_job_id(),
                              comparison.old_job_id(), Count(comparison.compared(), "case"),
                              absl::StrJoin(counts, ", ")));
  Table table(Out(), {"CHANGE", "SUITE", "MODEL", "CASE", "VARIANT", "OLD", "NEW", "DETAIL"});
  for (const v1::Change& change : comparison.changes()) {
    const v1::Result& r = EitherResult(change);
    table.Add({Word(change.kind()), r.suite(), r.model(), r.case_(), VariantValues(r.variant()), OldWord(change),
               NewWord(change), ChangeDetail(change)});
  }
  table.FinishAsParagraph();
  PrintGeomeans(comparison);
  PrintDifferences("PARAM", comparison.params());
  PrintDifferences("PACKAGE", comparison.versions());
}

void WarnOfOddPair(const v1::Job& before, const v1::Job& after) {
  for (const v1::Job* job : {&before, &after}) {
    if (!job->is_partial()) continue;
    Note(fmt::format("warning: job {} reran only {} of job {}, and says nothing about the others", job->id(),
                     Count(job->tasks(), "task"), job->rerun_of()));
  }
  if (before.submitted_at().seconds() > after.submitted_at().seconds()) {
    Note(fmt::format("warning: OLD is of {}, which is later than NEW, of {}", LocalTime(before.submitted_at()),
                     LocalTime(after.submitted_at())));
  }
}

ExitCode Compare(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  v1::CompareJobsRequest request;
  *request.mutable_filter() = FilterOf(arguments);
  Client client;
  const v1::Job before = client.GetJob(arguments.Text("OLD"));
  const v1::Job after = client.GetJob(arguments.Text("NEW"));
  WarnOfOddPair(before, after);
  request.set_old_job(std::to_string(before.id()));
  request.set_new_job(std::to_string(after.id()));
  v1::CompareJobsResponse comparison;
  client.ForEachPage(request, [&](const v1::CompareJobsResponse& page) { comparison.MergeFrom(page); });

  if (format == Format::kTable) {
    PrintComparison(comparison);
  } else if (format == Format::kJson) {
    PrintRecord(RecordOf(comparison), format);
  } else {
    Listing listing(format, RecordOf(v1::Change()), {});
    for (const v1::Change& change : comparison.changes()) listing.Add(RecordOf(change), {});
    listing.Finish("");
  }
  if (comparison.compared() == 0) {
    Note("warning: the jobs have no case in common; their suites and variants must match");
  }
  if (CountOfKind(comparison, v1::CHANGE_KIND_REGRESSION) > 0) return ExitCode::kJobFailed;
  const bool has_gaps = comparison.compared() == 0 || CountOfKind(comparison, v1::CHANGE_KIND_MISSING) > 0;
  return has_gaps ? ExitCode::kJobIncomplete : ExitCode::kSuccess;
}

ExitCode Causes(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  v1::ListCausesRequest request;
  request.set_job(arguments.Text("JOB"));
  *request.mutable_filter() = FilterOf(arguments);
  const v1::ListCausesResponse response = Client().Call(request);
  Listing listing(format, RecordOf(v1::Cause()), {"RESULTS", "VERDICT", "SINCE", "FOLLOWS", "SUCH AS", "CAUSE"});
  Names findings;
  for (const v1::Cause& cause : response.causes()) {
    listing.Add(RecordOf(cause), {std::to_string(cause.results()), Word(cause.verdict()),
                                  cause.since_job_id() == 0 ? "" : fmt::format("job {}", cause.since_job_id()),
                                  cause.follows().empty() ? "" : cause.follows() + ' ' + cause.place(),
                                  CutToWidth(Subject(cause.examples(0)), 60), cause.signature()});
    for (const v1::Search& search : cause.searches()) {
      findings.push_back(fmt::format("{}; such as {}", search.summary(), SubjectOfSearch(search)));
    }
  }
  listing.Finish("No new failures, flaky or missing results match. For known ones, add --verdict known_failure.");
  if (format == Format::kTable && !findings.empty()) {
    Out().PrintLine("\n" + Out().Painted("Culprits", Colour::kBold));
    for (const std::string& finding : findings) Out().PrintLine("  " + Printable(finding));
  }
  if (const size_t more = response.total() - response.causes_size(); more > 0) {
    Note(fmt::format("{} not shown; narrow the filters.", Count(more, "smaller cause")));
  }
  return ExitCode::kSuccess;
}

}  // namespace

Commands CompareCommands() {
  return {{"causes", "Group a job's failures by cause, and say which follow a card, host or driver",
           "harrow causes nightly", Options{JobArgument(), FormatOption()} + FilterOptions(), Causes},
          {"compare", "List what differs between two jobs; exits 1 on a regression", "harrow compare nightly~1 nightly",
           Options{Required("OLD", "The job to hold the other against"), Required("NEW", "The job in question"),
                   FormatOption()} +
               FilterOptions(),
           Compare}};
}

}  // namespace harrow::cli

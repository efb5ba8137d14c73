#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/arguments/dates.h"
#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/descriptions.h"
#include "cli/output/history_records.h"
#include "cli/output/listing.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/measurement.h"
#include "common/model/variant.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

using Entry = v1::Series::Entry;

std::string OutcomeStrip(const v1::Series& series) {
  std::string strip;
  for (const Entry& entry : series.entries()) {
    const v1::Result& result = entry.result();
    const char* mark = result.outcome() == v1::OUTCOME_PASS ? "✓" : "·";
    if (IsFailure(result.outcome()) || result.verdict() == v1::VERDICT_NEW_FAILURE) mark = "✗";
    if (result.verdict() == v1::VERDICT_FLAKY) mark = "~";
    if (result.verdict() == v1::VERDICT_SLOWER) mark = "!";
    strip += Out().Painted(mark, ColourOf(Word(result.verdict())));
  }
  return strip;
}

// Empty if no entry has the metric.
std::string Sparkline(const v1::Series& series, const std::string& metric) {
  static constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::vector<double> values;
  for (const Entry& entry : series.entries()) {
    if (entry.result().metrics().contains(metric)) values.push_back(entry.result().metrics().at(metric));
  }
  if (values.empty()) return "";
  const auto [low, high] = std::ranges::minmax(values);
  // At least a fifth of the value, or a wobble of 1% would look like a mountain range.
  const double range = std::max({high - low, std::abs(high) / 5, std::numeric_limits<double>::min()});
  std::string line;
  for (const Entry& entry : series.entries()) {
    const auto value = entry.result().metrics().find(metric);
    if (value == entry.result().metrics().end()) {
      line += ' ';
    } else {
      line += kBars.at(std::lround((value->second / range - low / range) * (kBars.size() - 1)));
    }
  }
  return fmt::format("{}  {:.4g} to {:.4g}, last {:.4g}", line, low, high, values.back());
}

// The level that the latest result was held to, and every step that was accepted.
Names LevelLines(const v1::Series& series, const std::string& metric) {
  std::string level;
  Names steps;
  for (const Entry& entry : series.entries()) {
    const auto& all = entry.result().measurements();
    const auto one = std::ranges::find(all, metric, &v1::Measurement::metric);
    if (one == all.end() || !one->has_level()) continue;
    level = fmt::format("level {:.4g} from job {}, band {:.0f}%", LevelOf(*one), one->level().job_id(),
                        100 * one->level().band());
    if (one->accepted_by().empty()) continue;
    const std::string value = one->value() > 0 ? fmt::format("{:.4g}", one->value()) : "none";
    steps.push_back(fmt::format("{:.4g} -> {} in job {}, accepted by {}", LevelOf(*one), value, entry.job_id(),
                                one->accepted_by()));
  }
  if (!level.empty()) steps.insert(steps.begin(), level);
  return steps;
}

std::string JobPhrase(const Entry& entry) {
  return fmt::format("job {} ({}) of {}", entry.job_id(), Printable(entry.job_name()), LocalTime(entry.date()));
}

void PrintFirstBad(const v1::Series& series) {
  const Entry& bad = series.first_bad();
  const std::string detail = CutToWidth(Detail(bad.result()), 200);
  Out().PrintLine(fmt::format("\nFirst bad: {}{}{}", JobPhrase(bad), detail.empty() ? "" : ": ", detail));
  if (const std::string params = Assignments(bad.params()); !params.empty()) Out().PrintLine("  params   " + params);
  if (!series.has_last_good()) {
    Out().PrintLine(fmt::format("It has never passed in a job named {}.", Printable(series.followed_name())));
    return;
  }
  Out().PrintLine("Last good: " + JobPhrase(series.last_good()));
  Values good = Sorted(series.last_good().params());
  for (const auto& [name, value] : Sorted(bad.params())) {
    if (good[name] == value) continue;
    Out().PrintLine(
        Printable(fmt::format("  changed  {}: {} -> {}", name, ShellQuoted(good[name]), ShellQuoted(value))));
  }
}

void PrintSeries(const v1::Series& series) {
  const std::string card = series.card_model().empty() ? "" : " on " + Printable(series.card_model());
  Out().PrintLine(Out().Painted(Subject(series.entries(0).result()) + card, Colour::kBold));
  size_t width = std::string_view("results").size();
  for (const auto& [metric, lower_is_better] : series.lower_is_better()) width = std::max(width, metric.size());
  Out().PrintLine(fmt::format("  {:<{}}  {}", "results", width, OutcomeStrip(series)));
  for (const auto& [metric, lower_is_better] : Sorted(series.lower_is_better())) {
    const std::string line = Sparkline(series, metric);
    if (!line.empty()) Out().PrintLine(fmt::format("  {:<{}}  {}", Printable(metric), width, line));
    for (const std::string& level : LevelLines(series, metric)) {
      Out().PrintLine(fmt::format("  {:<{}}  {}", "", width, level));
    }
  }
  Table table(Out(), {"JOB", "NAME", "DATE", "OUTCOME", "VERDICT", "DEVICE", "DETAIL"});
  for (const Entry& entry : series.entries()) {
    const v1::Result& r = entry.result();
    table.Add({std::to_string(entry.job_id()), entry.job_name(), LocalTime(entry.date()), Word(r.outcome()),
               Word(r.verdict()), PlaceOf(r), Detail(r)});
  }
  table.FinishAsParagraph();
  if (series.has_first_bad()) PrintFirstBad(series);
  if (series.has_first_missing()) Out().PrintLine("\nNo result since " + JobPhrase(series.first_missing()));
}

// With the first bad and the last good, if they are older than the others.
std::vector<const Entry*> EntriesForPrograms(const v1::Series& series) {
  std::vector<const Entry*> entries;
  for (const Entry* boundary : {&series.last_good(), &series.first_bad()}) {
    const auto is_it = [&](const Entry& e) { return e.result().attempt_id() == boundary->result().attempt_id(); };
    if (boundary->job_id() != 0 && std::ranges::none_of(series.entries(), is_it)) entries.push_back(boundary);
  }
  for (const Entry& entry : series.entries()) entries.push_back(&entry);
  return entries;
}

ExitCode History(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  v1::GetHistoryRequest request;
  request.set_suite(arguments.Text("SUITE"));
  request.set_model(arguments.Text("MODEL"));
  request.set_case_(arguments.Text("--case"));
  request.set_job_name(arguments.Text("--name"));
  const uint32_t limit = arguments.Number("--limit", 30);
  request.set_limit(limit == 0 ? 1000 : limit);
  *request.mutable_variant() = VariantFilterOf(arguments);
  const v1::GetHistoryResponse history = Client().Call(request);

  if (format == Format::kTable) {
    for (const v1::Series& series : history.series()) {
      if (&series != &history.series(0)) Out().PrintLine("");
      PrintSeries(series);
    }
    return ExitCode::kSuccess;
  }
  Listing listing(format, RecordOf(v1::Series(), Entry()), {});
  for (const v1::Series& series : history.series()) {
    for (const Entry* entry : EntriesForPrograms(series)) listing.Add(RecordOf(series, *entry), {});
  }
  listing.Finish("");
  return ExitCode::kSuccess;
}

ExitCode Flaky(const Arguments& arguments) {
  Listing listing(FormatOf(arguments), RecordOf(v1::FlakyCase()),
                  {"SUITE", "MODEL", "CASE", "VARIANT", "JOBS", "FLAKY", "LONE FAILURES", "LAST JOB", "HOW"});
  v1::ListFlakyRequest request;
  v1::Filter& filter = *request.mutable_filter();
  for (const std::string& suite : arguments.List("--suite")) filter.add_suites(suite);
  for (const std::string& model : arguments.List("--model")) filter.add_models(model);
  *filter.mutable_variant() = VariantFilterOf(arguments);
  request.set_job_name(arguments.Text("--name"));
  if (arguments.Has("--since")) *request.mutable_since() = ToProto(ParsePast(arguments.Text("--since"), "--since"));
  const v1::ListFlakyResponse response = Client().Call(request);
  for (const v1::FlakyCase& c : response.cases()) {
    listing.Add(RecordOf(c), {c.suite(), c.model(), c.case_(), VariantValues(c.variant()), std::to_string(c.jobs()),
                              std::to_string(c.flaky()), std::to_string(c.lone_failures()),
                              std::to_string(c.last_job_id()), c.last_failure()});
  }
  listing.Finish(
      fmt::format("Nothing was flaky {}.", arguments.Has("--since") ? "in that time" : "in the last 30 days"));
  if (const size_t more = response.total() - response.cases_size(); more > 0) {
    Note(fmt::format("{} not shown; narrow the filters.", Count(more, "more case")));
  }
  return ExitCode::kSuccess;
}

}  // namespace

Commands HistoryCommands() {
  const Options shared = {Repeated("--variant", "AXIS=VALUE", "Only these variants"),
                          Optional("--name", "NAME", "Only jobs of this name"), FormatOption()};
  return {
      {"history", "Follow one model across jobs, and find where it went bad",
       "harrow history huggingface BertForMaskedLM --variant dtype=bfloat16 --name nightly",
       Options{
           Required("SUITE", "The suite"), Required("MODEL", "The model"),
           Optional("--case", "NAME", "One case of the model"),
           Optional("--limit", "N", "The latest so many for each variant and card model; 0 for the most, 1000 [30]")} +
           shared,
       History},
      {"flaky", "List the cases that come and go, the worst first", "harrow flaky --suite e2eshark --since 2026-01-01",
       Options{Repeated("--suite", "NAME", "Only these suites"), Repeated("--model", "NAME", "Only these models"),
               Optional("--since", "WHEN", "A date, or a duration such as 7d [30d]")} +
           shared,
       Flaky}};
}

}  // namespace harrow::cli

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/commands/expect/import_export.h"
#include "cli/commands/expect/view.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/formats/expectation_file.h"
#include "common/formats/statuses.h"
#include "common/model/short_names.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

void NoteWhatWasAccepted(const v1::AcceptResultsResponse& accepted, bool is_dry_run) {
  const char* verb = is_dry_run ? "Would accept" : "Accepted";
  if (accepted.total() > 0) {
    const bool is_cut = std::cmp_less(accepted.expectations_size(), accepted.total());
    Note(fmt::format("{} {}{}.", verb, Count(accepted.total(), "result"),
                     is_cut ? fmt::format(", of which these are the first {}", accepted.expectations_size()) : ""));
  }
  if (accepted.lost() > 0) {
    Note(fmt::format("{} {}, for later jobs of this name.", verb, Count(accepted.lost(), "lost case")));
  }
  if (accepted.slowdowns() > 0) {
    Note(fmt::format("{} {}, for later jobs of this name.", verb, Count(accepted.slowdowns(), "slowdown")));
  }
  if (accepted.is_baseline()) Note(fmt::format("The job {} serve as a baseline.", is_dry_run ? "would" : "can now"));
  if (accepted.left_for_admin() > 0) {
    Note(fmt::format("Not accepted: {}, which takes an admin.", Count(accepted.left_for_admin(), "failure")));
  }
}

ExitCode AcceptResults(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  const v1::Expectation shared = SharedFieldsOf(arguments);
  v1::AcceptResultsRequest request;
  request.set_job(arguments.Text("JOB"));
  *request.mutable_filter() = AttemptsRequestOf(arguments).filter();
  request.set_reason(shared.reason());
  *request.mutable_labels() = shared.labels();
  if (shared.has_expires_at()) *request.mutable_expires_at() = shared.expires_at();
  request.set_dry_run(arguments.Has("--dry-run"));
  const v1::AcceptResultsResponse accepted = Client().Call(request);
  const bool has_more = accepted.lost() + accepted.slowdowns() > 0 || accepted.is_baseline();
  if (accepted.total() > 0 || !has_more || format != Format::kTable) {
    PrintExpectations(
        {accepted.expectations().begin(), accepted.expectations().end()}, format,
        "Nothing to accept: what matches is expected already (`harrow expect set` changes that), or is no "
        "new failure, fix, changed failure, lost case or slowdown.");
  }
  NoteWhatWasAccepted(accepted, request.dry_run());
  return ExitCode::kSuccess;
}

v1::Outcome OutcomeToExpect(const Arguments& arguments) {
  if (arguments.Has("--outcome")) return ParseWord<v1::Outcome>(arguments.Text("--outcome"));
  if (arguments.Has("--status")) return results::OutcomeOfAccuracy(arguments.Text("--status"));
  return arguments.Has("--metric-limit") ? v1::OUTCOME_PASS : v1::OUTCOME_FAIL;
}

// Without this, an entry that narrower ones outrank would seem to have been ignored.
void NoteWhatOutranks(const v1::Expectation& set, Expectations others) {
  std::erase_if(others, [&](const v1::Expectation& stored) { return !Overrules(stored, set); });
  if (others.empty()) return;
  std::string options;
  for (const auto& [name, value] : Sorted(others.front().variant())) {
    options += " --variant " + ShellQuoted(fmt::format("{}={}", name, value));
  }
  for (const auto& [name, value] : Sorted(others.front().labels())) {
    options += " --label " + ShellQuoted(fmt::format("{}={}", name, value));
  }
  Note(fmt::format("warning: it is outranked by {} with more axes or labels. To replace the first, set it with{}",
                   Count(others.size(), "expectation"), options));
}

// A limit on a metric that is never reported could never fail.
void WarnOfUnreportedMetrics(Client& client, const v1::Expectation& expectation) {
  if (expectation.limits().empty()) return;
  v1::GetHistoryRequest request;
  request.set_suite(expectation.suite());
  request.set_model(expectation.model());
  request.set_case_(expectation.case_());
  v1::GetHistoryResponse history;
  try {
    history = client.Call(request);
  } catch (const Error&) {
    return;  // It has no results to go by.
  }
  std::set<std::string> reported;
  bool has_passed = false;
  for (const v1::Series& series : history.series()) {
    for (const v1::Series::Entry& entry : series.entries()) {
      has_passed = has_passed || entry.result().outcome() == v1::OUTCOME_PASS;
      for (const auto& [name, value] : entry.result().metrics()) reported.insert(name);
    }
  }
  for (const auto& [name, limit] : Sorted(expectation.limits())) {
    if (!has_passed || reported.contains(name)) continue;
    Note(fmt::format("warning: this limit checks nothing until {} reports it: {}", expectation.model(),
                     UnknownName("metric", name, {reported.begin(), reported.end()})));
  }
}

// As its results have them, if it has any. Otherwise they stay as they were typed.
void UseFullNames(Client& client, v1::Expectation& expectation) try {
  v1::GetHistoryRequest request;
  request.set_suite(expectation.suite());
  request.set_model(expectation.model());
  request.set_case_(expectation.case_() == "*" ? "" : expectation.case_());
  request.set_limit(1);
  const v1::Result last = client.Call(request).series(0).entries(0).result();
  expectation.set_suite(last.suite());
  if (!request.case_().empty()) expectation.set_case_(last.case_());
} catch (const Error& error) {
  if (error.code() == absl::StatusCode::kFailedPrecondition) throw;
}

ExitCode SetExpectation(const Arguments& arguments) {
  v1::SetExpectationsRequest request;
  v1::Expectation& expectation = *request.add_expectations() = SharedFieldsOf(arguments);
  if (expectation.reason().empty()) throw InvalidInput("say why with --reason, such as a link to the issue");
  expectation.set_suite(arguments.Text("SUITE"));
  expectation.set_model(arguments.Text("MODEL"));
  expectation.set_case_(arguments.Text("--case"));
  AddToScope(*expectation.mutable_variant(), ScopeOption(arguments, "--variant"));
  expectation.set_outcome(OutcomeToExpect(arguments));
  expectation.set_status(arguments.Text("--status"));
  for (const auto& [name, text] : ScopeOption(arguments, "--metric-limit")) {
    double& limit = (*expectation.mutable_limits())[name];
    if (!absl::SimpleAtod(text, &limit) || !std::isfinite(limit)) {
      throw InvalidInput("--metric-limit takes a number, as in graph_breaks=3, not {}", Quoted(text));
    }
  }
  Client client;
  UseFullNames(client, expectation);
  SuiteAxes(client).CheckVariant(expectation.suite(), Sorted(expectation.variant()));
  const v1::SetExpectationsResponse response = client.Call(request);
  for (const std::string& warning : response.warnings()) Note("warning: " + warning);
  WarnOfUnreportedMetrics(client, expectation);
  PrintExpectations({expectation}, Format::kTable, "");
  NoteWhatOutranks(expectation, StoredExpectations(client, expectation.suite(), expectation.model()));
  return ExitCode::kSuccess;
}

Options ExpectationFilterOptions() {
  return {Optional("--case", "NAME", "Only those of this case"),
          Repeated("--variant", "AXIS=VALUE", "Only those with this value"),
          Repeated("--label", "KEY=VALUE", "Only those with this label"),
          Optional("--source", "FILE", "Only those imported from a file of this name"),
          Flag("--expired", "Only those that have expired")};
}

Expectations MatchingExpectations(Client& client, const Arguments& arguments) {
  const Values variant = ScopeOption(arguments, "--variant");
  const Values labels = ScopeOption(arguments, "--label");
  const std::string source = fs::path(arguments.Text("--source")).filename();
  Expectations stored = StoredExpectations(client, arguments.Text("SUITE"), arguments.Text("MODEL"));
  Names cases;
  std::ranges::transform(stored, std::back_inserter(cases), &v1::Expectation::case_);
  const std::string wanted = FullName("case", arguments.Text("--case"), cases).value_or(arguments.Text("--case"));
  std::erase_if(stored, [&](const v1::Expectation& each) {
    return !HasAll(each.variant(), variant) || !HasAll(each.labels(), labels) ||
           (arguments.Has("--case") && each.case_() != wanted) ||
           (arguments.Has("--source") && each.source() != source) || (arguments.Has("--expired") && !IsExpired(each));
  });
  return stored;
}

ExitCode ListExpectations(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  Client client;
  Expectations shown = MatchingExpectations(client, arguments);
  const bool hides_passes = format == Format::kTable && !arguments.Has("--all") && !arguments.Has("MODEL");
  const size_t hidden = std::erase_if(shown, [&](const v1::Expectation& each) {
    return hides_passes && each.outcome() == v1::OUTCOME_PASS && each.limits().empty();
  });
  PrintExpectations(
      shown, format,
      hidden > 0 ? "Only passes are expected." : "No expectations. Store some with `harrow expect import`.");
  if (hidden > 0) Note(fmt::format("Not shown: {} of a plain pass. --all shows them.", Count(hidden, "expectation")));
  return ExitCode::kSuccess;
}

ExitCode RemoveExpectations(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  const auto is_given = [&](const Option& option) { return arguments.Has(option.name); };
  if (arguments.Text("SUITE").empty()) throw InvalidInput("the suite's name is empty");
  if (arguments.Text("MODEL").empty() && !arguments.Has("--all") &&
      std::ranges::none_of(ExpectationFilterOptions(), is_given)) {
    throw InvalidInput("name a model or give a filter; to remove all of the suite's expectations, use --all");
  }
  Client client;
  const Expectations matching = MatchingExpectations(client, arguments);
  if (matching.empty() && !arguments.Has("--expired")) {
    throw NotFound("no expectation matches; see `harrow expect list {} --all`", ShellQuoted(arguments.Text("SUITE")));
  }
  v1::DeleteExpectationsRequest request;
  request.mutable_expectations()->Add(matching.begin(), matching.end());
  if (!arguments.Has("--dry-run") && !matching.empty()) client.Call(request);
  PrintExpectations(matching, format, "None has expired.");
  Note(fmt::format("{} {}.", arguments.Has("--dry-run") ? "Would remove" : "Removed",
                   Count(matching.size(), "expectation")));
  return ExitCode::kSuccess;
}

}  // namespace

Commands ExpectCommands() {
  const Option suite = Required("SUITE", "The suite");
  const Option model = Optional("MODEL", "", "Only this model");
  const Option label = Repeated("--label", "KEY=VALUE", "Only on devices with this label or fact, such as driver=lts");
  const Option expires = Optional("--expires", "WHEN", "A date, or a time from now such as 30d [never]");
  const Option dry_run = Flag("--dry-run", "Print them, and change nothing");
  return {
      {"expect", "Say which failures are known", "harrow expect accept last --reason 'driver bug 1221'"},
      {"expect import",
       "Store baseline files of torch-xpu-ops or PyTorch, in place of their last import",
       "harrow expect import .github/ci_expected_accuracy/lts --label driver=lts",
       {Repeated("FILE", "", "CSV files, or folders of them"),
        Optional("--suite", "SUITE", "The suite [the one in the file's name]"),
        Repeated("--variant", "AXIS=VALUE", "Overrides what the file's name says; AXIS= means any value"), label,
        Optional("--reason", "TEXT", "For the rows that have no comment"), expires},
       ImportBaselines},
      {"expect export",
       "Write the expectations as baseline files",
       "harrow expect export --label driver=lts -o .github/ci_expected_accuracy/lts",
       {Optional("--suite", "SUITE", "Only this suite"),
        Repeated("--variant", "AXIS=VALUE", "Only what applies to this variant"),
        Repeated("--label", "KEY=VALUE", "Only what applies on devices with this label"),
        Optional("--layout", "LAYOUT", "xpu-ops or pytorch [as it was imported]"),
        Optional("-o,--output", "PATH", "A file, or a folder for one file a suite and mode [standard output]")},
       ExportBaselines},
      {"expect accept", "Expect a job's new failures, fixes, slowdowns and lost cases from now on",
       "harrow expect accept last hf_Bart --reason 'driver bug 1221' --expires 30d",
       Options{JobArgument(), model} + FilterOptions() +
           Options{Optional("--reason", "TEXT", "Why, such as a link to the issue"), expires, label, dry_run,
                   FormatOption()},
       AcceptResults},
      {"expect set",
       "Say what one model or case is expected to do",
       "harrow expect set torch-zoo resnet18 --variant dtype=float16 --reason 'overflows' --expires 14d",
       {suite, Required("MODEL", "The model"), Optional("--case", "NAME", "One case, or * for each [the whole model]"),
        Repeated("--variant", "AXIS=VALUE", "Only in variants with this value"), label,
        Optional("--outcome", "WORD", "pass, skip, fail, timeout or crash [fail; with --metric-limit, pass]"),
        Optional("--status", "WORD", "The harness's word, such as fail_accuracy"),
        Repeated("--metric-limit", "METRIC=N", "A count that a pass may not exceed, such as graph_breaks=3"),
        Optional("--reason", "TEXT", "Why, such as a link to the issue (required)"), expires},
       SetExpectation},
      {"expect list", "List the expectations", "harrow expect list torchbench --label driver=lts",
       Options{Optional("SUITE", "", "Only this suite"), model} + ExpectationFilterOptions() +
           Options{Flag("--all", "Show plain passes in the table too"), FormatOption()},
       ListExpectations},
      {"expect remove", "Remove expectations", "harrow expect remove torch-zoo resnet18 --variant dtype=float16",
       Options{suite, model} + ExpectationFilterOptions() +
           Options{Flag("--all", "All of the suite's"), dry_run, FormatOption()},
       RemoveExpectations}};
}

}  // namespace harrow::cli

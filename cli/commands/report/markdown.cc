#include "cli/commands/report/markdown.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "cli/commands/report/markup.h"
#include "cli/commands/report/statistics.h"
#include "cli/output/descriptions.h"
#include "common/base/text.h"
#include "common/model/measurement.h"
#include "common/model/words.h"

namespace harrow::cli::report {
namespace {

// GitHub refuses a comment of over 65,536 characters. There are at most thirteen lists, and the rest is a few lines.
constexpr size_t kMaxListBytes = 4600;
constexpr size_t kMaxListedCases = 15;
constexpr size_t kMaxListedFigures = 50;
constexpr size_t kMaxOpenRows = 10;
constexpr size_t kMaxNamedExamples = 3;

// As many items as fit, and then how many did not.
class BoundedList {
 public:
  explicit BoundedList(size_t max_items, std::string head = "") : max_items_(max_items), text_(std::move(head)) {}

  void Add(const std::string& item) {
    if (left_out_ > 0 || items_ == max_items_ || text_.size() + item.size() > kMaxListBytes) {
      ++left_out_;
    } else {
      text_ += item;
      ++items_;
    }
  }
  void LeaveOut(size_t count) { left_out_ += count; }

  // Empty if the list is. `command` shows all of it. A long table is folded away under `lead`.
  std::string Section(std::string_view title, const std::string& command, const std::string& lead = "") const {
    if (items_ + left_out_ == 0) return "";
    std::string body = items_ == 0 ? "" : text_ + '\n';
    if (left_out_ > 0) body += fmt::format("…and {} more: {}\n\n", left_out_, Code(command, 300));
    if (text_.starts_with('|') && items_ > kMaxOpenRows) {
      body = fmt::format("<details><summary>{} rows</summary>\n\n{}</details>\n\n", items_, body);
    }
    return fmt::format("### {}\n\n{}{}", title, lead.empty() ? "" : lead + "\n\n", body);
  }

 private:
  size_t max_items_;
  std::string text_;
  size_t items_ = 0;
  size_t left_out_ = 0;
};

// The last `numbers` columns are aligned to the right.
std::string TableHead(const Names& header, size_t numbers = 0) {
  Names rules(header.size() - numbers, "--");
  rules.resize(header.size(), "--:");
  return TableRow(header) + TableRow(rules);
}

std::string AndMore(Names named, size_t total, std::string_view separator) {
  if (total > named.size()) named.push_back(fmt::format("and {} more", total - named.size()));
  return absl::StrJoin(named, std::string(separator));
}

std::string Mark(v1::State state) {
  if (!IsFinal(state)) return "⏳";
  if (state == v1::STATE_PASSED) return "✅";
  return state == v1::STATE_FAILED ? "❌" : "⚠️";
}

// Halves go up, as in the workbook.
std::string Percent(double rate) { return fmt::format("{:.1f}%", std::round(rate * 1000) / 10); }

std::string CountOfChanges(size_t count, v1::ChangeKind kind) {
  if (kind == v1::CHANGE_KIND_REGRESSION || kind == v1::CHANGE_KIND_PROGRESSION) return Count(count, Word(kind));
  // One model can have several.
  if (kind == v1::CHANGE_KIND_SLOWER || kind == v1::CHANGE_KIND_FASTER) return Count(count, Word(kind) + " metric");
  return fmt::format("{} {}", count, Word(kind));
}

std::string Shift(const v1::Geomean& geomean) {
  const std::string direction = Direction(geomean);
  const double percent = (geomean.new_value() / geomean.old_value() - 1) * 100;
  return direction == "same" ? direction : fmt::format("{:+.1f}% {}", percent, direction);
}

std::string LevelRow(const std::string& name, const v1::Measurement& one) {
  const bool has_level = one.has_level();
  return TableRow({name, Prose(one.metric()),
                   Prose(Word(one.finding()) + (one.accepted_by().empty() ? "" : ", accepted by " + one.accepted_by())),
                   one.has_value() ? fmt::format("{:.4g}", one.value()) : "",
                   has_level ? fmt::format("{:.4g} (job {})", LevelOf(one), one.level().job_id()) : "",
                   has_level ? Percent(one.level().band()) : "",
                   one.has_pairs() ? DescribeEstimate(one.pairs(), "pair") : ""});
}

class Comment {
 public:
  Comment(Client& client, const Report& report, const Comparison& comparison)
      : client_(client), report_(report), comparison_(comparison), totals_(TotalsOf(report)) {}

  std::string Text() const {
    return Headline() + Warnings(report_.Caveats()) + Runs() + Culprits() +
           Causes(v1::VERDICT_NEW_FAILURE, "New failures") + Cases(v1::VERDICT_SLOWER, "Slower") + Levels() +
           GeomeanVerdicts() + Missing() + Causes(v1::VERDICT_FLAKY, "Flaky") + Cases(v1::VERDICT_FIXED, "Fixed") +
           ChangedKnownFailures() + Changes() + GeomeanChanges() + PassRates() + NextCommands();
  }

 private:
  std::string Command(std::string_view name) const {
    return fmt::format("harrow {} {}{}", name, report_.Id(), report_.FilterOptions());
  }

  std::string Command(std::string_view name, v1::Verdict verdict) const {
    return Command(name) + (report_.filter().verdicts().empty() ? " --verdict " + Word(verdict) : "");
  }

  std::string Named(const v1::Result& result) const {
    const std::string place = report_.Place(result.run(), result.suite(), Sorted(result.variant()));
    return Code(CaseName(result)) + (place.empty() ? "" : fmt::format(" ({})", Prose(place)));
  }

  std::string GroupName(const std::string& run, const std::string& suite, const Values& variant) const {
    const std::string place = report_.Place(run, suite, variant);
    return Prose(place.empty() ? suite : place);
  }

  void ForEach(v1::Verdict verdict, const std::function<void(const v1::Result&)>& visit) const {
    for (const Group& group : report_.groups()) {
      for (const v1::Result& result : group.results) {
        if (result.verdict() == verdict) visit(result);
      }
    }
  }

  std::string Headline() const {
    const v1::Job& job = report_.job();
    Names facts = {
        fmt::format("**{} of {} passed** ({})", totals_.passed, totals_.Planned(), Percent(totals_.PassRate()))};
    for (const auto& [verdict, noun] : {std::pair(v1::VERDICT_NEW_FAILURE, "new failure"),  //
                                        std::pair(v1::VERDICT_KNOWN_FAILURE, "known failure")}) {
      if (totals_.With(verdict) > 0) facts.push_back(Count(totals_.With(verdict), noun));
    }
    for (const v1::Verdict verdict :
         {v1::VERDICT_SLOWER, v1::VERDICT_MISSING, v1::VERDICT_FLAKY, v1::VERDICT_FIXED, v1::VERDICT_SKIPPED}) {
      if (totals_.With(verdict) > 0) facts.push_back(fmt::format("{} {}", totals_.With(verdict), Word(verdict)));
    }
    if (const size_t waiting = totals_.missing - std::min(totals_.missing, totals_.With(v1::VERDICT_MISSING))) {
      facts.push_back(fmt::format("{} not finished", waiting));
    }
    if (job.lost() > 0) facts.push_back(fmt::format("{} lost", job.lost()));
    if (job.has_started_at() && !job.is_imported()) facts.push_back(Elapsed(job));
    const bool is_lenient = job.state() == v1::STATE_PASSED && totals_.With(v1::VERDICT_NEW_FAILURE) > 0;
    if (is_lenient && !job.is_imported()) facts.emplace_back("its gate lets these failures through");
    // Apart, so that a reason with markup in it does not turn the verdict into code too.
    const std::string reason = report_.Reason().empty() ? "" : ": " + Prose(report_.Reason());
    return fmt::format("## {} Job {} {} {}{}\n\n{}\n\n", is_lenient ? "⚠️" : Mark(job.state()), job.id(),
                       Code(job.name()), report_.State(), reason, absl::StrJoin(facts, " · "));
  }

  // Only where the headline cannot speak for them all.
  std::string Runs() const {
    const v1::Job& job = report_.job();
    if (job.runs_size() == 1 || job.state() == v1::STATE_PASSED) return "";
    BoundedList list(kMaxListedCases, TableHead({"Run", "State", "Why"}));
    for (const v1::Run& run : job.runs()) {
      list.Add(TableRow({Prose(run.id()), Mark(run.state()) + ' ' + Word(run.state()), Prose(run.reason())}));
    }
    return list.Section("Runs", "harrow show " + report_.Id());
  }

  std::string Culprits() const {
    const v1::Bisection& bisection = report_.job().bisection();
    BoundedList list(kMaxListedCases);
    for (const v1::Search& search : bisection.searches()) {
      list.Add(fmt::format("- {}\n  - such as {}\n", Code(search.summary(), 300), Named(search.example())));
    }
    return list.Section(bisection.is_running() ? "Culprits so far" : "Culprits", "harrow show " + report_.Id(),
                        bisection.reason().empty() ? "" : "Not all are known: " + Prose(bisection.reason()));
  }

  std::string CauseItem(const v1::Cause& cause) const {
    const v1::Result& first = cause.examples(0);
    // A lone failure needs no masks. What is wrong with a pass, be it flaky or over a limit, is in its note.
    const bool is_verbatim = cause.results() == 1 && IsFailure(first.outcome());
    std::string what = cause.signature();
    if (cause.results() == 1) what = is_verbatim ? StatusAndMessage(first) : first.note();
    std::string item = fmt::format("- **{} ×** {}\n", cause.results(), Code(what, 300));
    if (cause.since_job_id() != 0 && cause.since_job_id() != report_.job().id()) {
      item += fmt::format("  - since job {}\n", cause.since_job_id());
    }
    if (!cause.follows().empty()) {
      item += fmt::format("  - **Follows one {}:** {}\n", Prose(cause.follows()), Code(cause.place()));
    }
    Names named;
    for (const v1::Result& example : cause.examples()) {
      if (named.size() < kMaxNamedExamples) named.push_back(Named(example));
    }
    const std::string note = is_verbatim && !first.note().empty() ? ": " + Prose(first.note()) : "";
    return item + fmt::format("  - {}{}\n", AndMore(named, cause.results(), "\n  - "), note);
  }

  std::string Causes(v1::Verdict verdict, std::string_view title) const {
    if (totals_.With(verdict) == 0) return "";
    v1::ListCausesRequest request;
    request.set_job(report_.Id());
    *request.mutable_filter() = report_.filter();
    request.mutable_filter()->clear_verdicts();
    request.mutable_filter()->add_verdicts(verdict);
    const v1::ListCausesResponse response = client_.Call(request);
    BoundedList list(kMaxListedCases);
    for (const v1::Cause& cause : response.causes()) {
      if (!cause.examples().empty()) list.Add(CauseItem(cause));
    }
    list.LeaveOut(response.total() - response.causes_size());
    return list.Section(fmt::format("{}: {}, from {}", title, totals_.With(verdict), Count(response.total(), "cause")),
                        Command("causes", verdict));
  }

  std::string Cases(v1::Verdict verdict, std::string_view title) const {
    BoundedList list(kMaxListedCases);
    ForEach(verdict, [&](const v1::Result& result) {
      list.Add(fmt::format("- {}{}{}\n", Named(result), result.note().empty() ? "" : ": ", Prose(result.note())));
    });
    return list.Section(fmt::format("{}: {}", title, totals_.With(verdict)), Command("results", verdict));
  }

  // The metrics that are not steady, and why.
  std::string Levels() const {
    BoundedList list(kMaxListedCases, TableHead({"Model", "Metric", "Finding", "Value", "Level", "Band", "In pairs"}));
    for (const Group& group : report_.groups()) {
      for (const v1::Result& result : group.results) {
        for (const v1::Measurement& one : result.measurements()) {
          if (one.finding() == v1::FINDING_SLOWER || IsInDoubt(one.finding()) || !one.accepted_by().empty()) {
            list.Add(LevelRow(Named(result), one));
          }
        }
      }
    }
    return list.Section("Metrics", Command("results") + " --format json");
  }

  std::string GeomeanVerdicts() const {
    BoundedList list(kMaxListedCases);
    for (const v1::Run& run : report_.job().runs()) {
      for (const v1::GeomeanVerdict& geomean : run.geomeans()) {
        if (geomean.is_paired() || geomean.finding() != v1::FINDING_STEADY) {
          list.Add("- " + Prose(DescribeGeomean(geomean)) + '\n');
        }
      }
    }
    return list.Section("Over all models", "harrow show " + report_.Id());
  }

  // By reason, since one failed prepare leaves hundreds of them.
  std::string Missing() const {
    std::map<std::string, std::vector<const v1::Result*>> reasons;
    ForEach(v1::VERDICT_MISSING,
            [&](const v1::Result& result) { reasons[StatusAndMessage(result)].push_back(&result); });
    std::vector<std::pair<std::string, std::vector<const v1::Result*>>> largest_first(reasons.begin(), reasons.end());
    std::ranges::stable_sort(largest_first, std::greater(), [](const auto& reason) { return reason.second.size(); });
    BoundedList list(kMaxListedCases);
    for (const auto& [reason, results] : largest_first) {
      Names named;
      while (named.size() < std::min(kMaxNamedExamples, results.size())) named.push_back(Named(*results[named.size()]));
      list.Add(fmt::format("- **{} ×** {}\n  - {}\n", results.size(), Code(reason, 300),
                           AndMore(named, results.size(), "\n  - ")));
    }
    return list.Section(fmt::format("Missing: {}", totals_.With(v1::VERDICT_MISSING)),
                        Command("results", v1::VERDICT_MISSING));
  }

  std::string ChangedKnownFailures() const {
    BoundedList list(kMaxListedCases);
    size_t count = 0;
    ForEach(v1::VERDICT_KNOWN_FAILURE, [&](const v1::Result& result) {
      if (!result.status_changed()) return;
      ++count;
      list.Add(fmt::format("- {}: now {}; {}\n", Named(result), Code(StatusAndMessage(result)), Prose(result.note())));
    });
    return list.Section(fmt::format("Known failures that changed: {}", count),
                        Command("results", v1::VERDICT_KNOWN_FAILURE));
  }

  std::string CompareCommand() const { return Command(fmt::format("compare {}", comparison_.baselines.front())); }

  std::string Changes() const {
    if (comparison_.baselines.empty()) return "";
    const std::string title = "Changes since " + Shortened(comparison_.BaselineNames(), 100);
    if (comparison_.changes.empty()) return fmt::format("### {}\n\nNone.\n\n", title);
    std::map<v1::ChangeKind, size_t> kinds;
    for (const v1::Change& change : comparison_.changes) ++kinds[change.kind()];
    Names counts;
    for (const auto& [kind, count] : kinds) counts.push_back(CountOfChanges(count, kind));
    BoundedList list(kMaxListedFigures, TableHead({"Change", "Model", "Was", "Is"}));
    for (const v1::Change& change : comparison_.changes) {
      list.Add(
          TableRow({Word(change.kind()), Named(EitherResult(change)), Prose(Before(change)), Prose(After(change))}));
    }
    return list.Section(title, CompareCommand(), absl::StrJoin(counts, " · "));
  }

  std::string GeomeanChanges() const {
    if (comparison_.geomeans.empty()) return "";
    BoundedList list(kMaxListedFigures, TableHead({"Variant", "Metric", "Models", "Was", "Is", "Change"}, 3));
    for (const v1::Geomean& geomean : comparison_.geomeans) {
      Names left_out;
      for (const std::string& model : geomean.left_out()) {
        if (left_out.size() < kMaxNamedExamples) left_out.push_back(Code(model));
      }
      const std::string models = left_out.empty() ? fmt::format("all {}", geomean.models_size())
                                                  : fmt::format("{}, without {}", geomean.models_size(),
                                                                AndMore(left_out, geomean.left_out_size(), ", "));
      list.Add(TableRow({GroupName(geomean.run(), geomean.suite(), Sorted(geomean.variant())), Prose(geomean.metric()),
                         models, fmt::format("{:.4g}", geomean.old_value()), fmt::format("{:.4g}", geomean.new_value()),
                         Shift(geomean)}));
    }
    return list.Section("Geomeans", CompareCommand(), "Unclipped, over the models that pass in both jobs.");
  }

  std::string PassRates() const {
    BoundedList list(kMaxListedFigures,
                     TableHead({"Variant", "Pass rate", "Planned", "Passed", "Failed", "Skipped", "Missing"}, 6));
    const auto unless_none = [](size_t count) { return count == 0 ? "" : std::to_string(count); };
    for (const Group& group : report_.groups()) {
      const Totals totals = TotalsOf(group);
      list.Add(TableRow({GroupName(group.run->id(), group.suite->name(), group.variant), Percent(totals.PassRate()),
                         std::to_string(totals.Planned()), std::to_string(totals.passed), unless_none(totals.failed),
                         unless_none(totals.skipped), unless_none(totals.missing)}));
    }
    return list.Section("Pass rates", Command("report") + " -o report.xlsx");
  }

  std::string NextCommands() const {
    Names commands;
    ForEach(v1::VERDICT_NEW_FAILURE, [&](const v1::Result& result) {
      if (commands.empty() && !report_.job().is_imported()) commands.push_back(LogCommand(report_.job(), result));
    });
    if (totals_.With(v1::VERDICT_NEW_FAILURE) + totals_.With(v1::VERDICT_FLAKY) > 0) {
      commands.push_back(Command("causes"));
    }
    if (totals_.missing > 0) commands.push_back("harrow show " + report_.Id());
    if (!comparison_.baselines.empty()) commands.push_back(CompareCommand());
    commands.push_back(Command("results"));
    // Half a command is of no use.
    std::erase_if(commands, [](const std::string& command) { return command.size() > 500; });
    return commands.empty() ? "" : fmt::format("### See more\n\n```sh\n{}\n```\n", absl::StrJoin(commands, "\n"));
  }

  Client& client_;
  const Report& report_;
  const Comparison& comparison_;
  Totals totals_;
};

}  // namespace

std::string Markdown(Client& client, const Report& report, const Comparison& comparison) {
  return Comment(client, report, comparison).Text();
}

}  // namespace harrow::cli::report

#include "cli/commands/report/xlsx.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/commands/report/statistics.h"
#include "cli/commands/report/xlsx_writer.h"
#include "cli/output/descriptions.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/variant.h"
#include "common/model/words.h"

namespace harrow::cli::report {
namespace {

// Each result may have metrics of its own, and Excel has 16,384 columns.
constexpr size_t kMaxMetricColumns = 100;

template <typename Vector>
Vector Joined(Vector first, const Vector& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Cell TextCell(std::string text, Tint tint = Tint::kNone) { return {.value = std::move(text), .tint = tint}; }

Cell CountCell(size_t count, Tint unless_none = Tint::kNone) {
  return {.value = static_cast<double>(count), .tint = count == 0 ? Tint::kNone : unless_none};
}

Cell MeasureCell(double value) {
  const double size = std::abs(value);
  const bool is_extreme = size >= 1e12 || (size > 0 && size < 0.01);
  return {.value = value, .digits = is_extreme ? Digits::kScientific : Digits::kThreeDecimals};
}

Tint TintOfWord(std::string_view word) {
  static const std::map<std::string_view, Tint> tints = {
      {"new_failure", Tint::kBad},  {"slower", Tint::kBad},     {"regression", Tint::kBad},   {"worse", Tint::kBad},
      {"missing", Tint::kDoubtful}, {"flaky", Tint::kDoubtful}, {"removed", Tint::kDoubtful}, {"fixed", Tint::kGood},
      {"progression", Tint::kGood}, {"faster", Tint::kGood},    {"better", Tint::kGood}};
  return tints.contains(word) ? tints.at(word) : Tint::kNone;
}

// Colour only ever repeats a word.
Cell WordCell(const std::string& word) { return TextCell(word, TintOfWord(word)); }

void DropEmptyColumns(Sheet& sheet) {
  for (auto column = std::ssize(sheet.header) - 1; column > 0; --column) {
    const auto is_blank = [&](const Row& row) {
      const auto* text = std::get_if<std::string>(&row[column].value);
      return text != nullptr && text->empty();
    };
    if (sheet.rows.empty() || !std::ranges::all_of(sheet.rows, is_blank)) continue;
    sheet.header.erase(sheet.header.begin() + column);
    for (Row& row : sheet.rows) row.erase(row.begin() + column);
  }
}

// The judged ones first. For each, whether all its values are whole numbers.
std::vector<std::pair<std::string, bool>> MetricColumns(const Group& group) {
  std::map<std::string, bool> are_whole;
  for (const v1::Result& result : group.results) {
    for (const auto& [name, value] : result.metrics()) {
      are_whole.emplace(name, true).first->second &= value == std::trunc(value) && std::abs(value) < 1e12;
    }
  }
  std::vector<std::pair<std::string, bool>> columns(are_whole.begin(), are_whole.end());
  std::ranges::stable_partition(columns,
                                [&](const auto& c) { return group.suite->lower_is_better().contains(c.first); });
  columns.resize(std::min(columns.size(), kMaxMetricColumns));
  return columns;
}

class Book {
 public:
  Book(const Report& report, const Comparison& comparison) : report_(report), comparison_(comparison) {
    for (const Group& group : report.groups()) {
      for (const std::string& metric : JudgedMetrics(group)) {
        if (metrics_.size() < kMaxMetricColumns) metrics_.insert(metric);
      }
    }
  }

  std::vector<Sheet> Sheets() const {
    std::vector<Sheet> sheets(1);
    if (report_.groups().size() > 1) sheets.push_back(TotalsSheet());
    if (!metrics_.empty()) sheets.push_back(GeomeansSheet());
    if (!comparison_.baselines.empty()) sheets.push_back(ChangesSheet());
    if (!comparison_.geomeans.empty()) sheets.push_back(GeomeanChangesSheet());
    sheets.front() = SummarySheet(sheets.size());
    for (const Group& group : report_.groups()) sheets.push_back(VariantSheet(group));
    return sheets;
  }

 private:
  Sheet NewSheet(std::string name, const Names& captions, Names header) const {
    Sheet sheet;
    sheet.name = std::move(name);
    sheet.captions = Joined(captions, report_.Caveats());
    sheet.header = std::move(header);
    return sheet;
  }

  Names KeyHeader() const { return Joined(report_.RunsOverlap() ? Names{"Run", "Suite"} : Names{"Suite"}, axes_); }

  Row KeyCells(const std::string& run, const std::string& suite, const Values& variant) const {
    Row row;
    if (report_.RunsOverlap()) row.push_back(TextCell(run));
    row.push_back(TextCell(suite));
    for (const std::string& axis : axes_) row.push_back(TextCell(variant.contains(axis) ? variant.at(axis) : ""));
    return row;
  }

  Row KeyCells(const Group& group) const { return KeyCells(group.run->id(), group.suite->name(), group.variant); }

  Names FiguresHeader() const {
    Names header = {"Pass rate", "Planned",      "Passed", "Failed", "Skipped",
                    "Missing",   "New failures", "Slower", "Flaky"};
    for (const std::string& metric : metrics_) header.push_back("Geomean " + metric);
    return header;
  }

  Row FiguresCells(const std::vector<const Group*>& groups) const {
    Totals totals;
    std::map<std::string, Geomean> geomeans;
    for (const Group* group : groups) {
      totals.Add(*group);
      for (const std::string& metric : JudgedMetrics(*group)) geomeans[metric].Add(*group, metric);
    }
    Row row(1);
    row[0] = {.value = totals.PassRate(), .digits = Digits::kPercent};
    for (const size_t count : {totals.Planned(), totals.passed, totals.failed, totals.skipped}) {
      row.push_back(CountCell(count));
    }
    row.push_back(CountCell(totals.missing, Tint::kDoubtful));
    for (const v1::Verdict verdict : {v1::VERDICT_NEW_FAILURE, v1::VERDICT_SLOWER, v1::VERDICT_FLAKY}) {
      row.push_back(CountCell(totals.With(verdict), TintOfWord(Word(verdict))));
    }
    for (const std::string& metric : metrics_) {
      row.push_back(geomeans[metric].covered.empty() ? Cell() : MeasureCell(geomeans[metric].Value()));
    }
    return row;
  }

  Names FiguresCaptions(std::string title) const {
    Names captions = {std::move(title), "The pass rate is passed / planned, so skipped and missing results lower it."};
    if (!metrics_.empty()) captions.back() += " Geomeans are unclipped; the sheet Geomeans names the models in each.";
    return captions;
  }

  Sheet SummarySheet(size_t first_variant_sheet) const {
    const v1::Job& job = report_.job();
    Names captions = FiguresCaptions(fmt::format("Job {} ({}) {}", job.id(), job.name(), report_.Ending()));
    const std::string date = absl::FormatTime("%Y-%m-%d %H:%M UTC", FromProto(job.submitted_at()), absl::UTCTimeZone());
    captions.insert(captions.begin() + 1, fmt::format("{}   {}", date, Assignments(job.params())));
    Sheet sheet = NewSheet("Summary", captions, Joined(Joined(KeyHeader(), FiguresHeader()), {"Sheet"}));
    for (const Group& group : report_.groups()) {
      Row row = Joined(KeyCells(group), FiguresCells({&group}));
      row.emplace_back().link = first_variant_sheet + sheet.rows.size();
      sheet.rows.push_back(std::move(row));
    }
    return sheet;
  }

  Sheet TotalsSheet() const {
    Sheet sheet =
        NewSheet("Totals", FiguresCaptions("Totals by suite and by axis"), Joined({"By", "Value"}, FiguresHeader()));
    const auto add = [&](const std::string& by, const auto& value_of) {
      std::map<std::string, std::vector<const Group*>> parts;
      for (const Group& group : report_.groups()) parts[value_of(group)].push_back(&group);
      parts.erase("");
      for (const auto& [value, groups] : parts) {
        sheet.rows.push_back(Joined({TextCell(by), TextCell(value)}, FiguresCells(groups)));
      }
    };
    add("job", [](const Group&) { return "all"; });
    if (report_.RunsOverlap()) add("run", [](const Group& group) { return group.run->id(); });
    add("suite", [](const Group& group) { return group.suite->name(); });
    for (const std::string& axis : axes_) {
      add(axis, [&](const Group& group) { return group.variant.contains(axis) ? group.variant.at(axis) : ""; });
    }
    return sheet;
  }

  Sheet GeomeansSheet() const {
    Sheet sheet = NewSheet(
        "Geomeans", {"Geomeans", "Over the models that passed and have the metric above 0. No value is clipped."},
        Joined(KeyHeader(), {"Metric", "Better", "Geomean", "Models", "Planned", "Left out", "Covered"}));
    for (const Group& group : report_.groups()) {
      for (const std::string& metric : JudgedMetrics(group)) {
        Geomean geomean;
        geomean.Add(group, metric);
        if (group.unfinished > 0) geomean.left_out.push_back(Count(group.unfinished, "unfinished task"));
        sheet.rows.push_back(
            Joined(KeyCells(group),
                   {TextCell(metric), TextCell(group.suite->lower_is_better().at(metric) ? "lower" : "higher"),
                    geomean.covered.empty() ? Cell() : MeasureCell(geomean.Value()), CountCell(geomean.covered.size()),
                    CountCell(TotalsOf(group).Planned()), TextCell(absl::StrJoin(geomean.left_out, ", ")),
                    TextCell(absl::StrJoin(geomean.covered, ", "))}));
      }
    }
    return sheet;
  }

  Sheet ChangesSheet() const {
    Sheet sheet =
        NewSheet("Changes",
                 {fmt::format("{} since {}", Count(comparison_.changes.size(), "change"), comparison_.BaselineNames())},
                 Joined(KeyHeader(), {"Model", "Change", "Was", "Is", "Message"}));
    for (const v1::Change& change : comparison_.changes) {
      const v1::Result& result = EitherResult(change);
      sheet.rows.push_back(Joined(KeyCells(result.run(), result.suite(), Sorted(result.variant())),
                                  {TextCell(CaseName(result)), WordCell(Word(change.kind())), TextCell(Before(change)),
                                   TextCell(After(change)), TextCell(change.new_result().message())}));
    }
    return sheet;
  }

  Sheet GeomeanChangesSheet() const {
    Sheet sheet =
        NewSheet("Geomean changes",
                 {"Geomeans against " + comparison_.BaselineNames(),
                  "Over the models that pass in both jobs. No value is clipped."},
                 Joined(KeyHeader(), {"Metric", "Was", "Is", "Change", "Direction", "Models", "Left out", "Covered"}));
    for (const v1::Geomean& geomean : comparison_.geomeans) {
      Cell change = MeasureCell(geomean.new_value() / geomean.old_value() - 1);
      change.digits = Digits::kSignedPercent;
      sheet.rows.push_back(
          Joined(KeyCells(geomean.run(), geomean.suite(), Sorted(geomean.variant())),
                 {TextCell(geomean.metric()), MeasureCell(geomean.old_value()), MeasureCell(geomean.new_value()),
                  change, WordCell(Direction(geomean)), CountCell(geomean.models_size()),
                  TextCell(absl::StrJoin(geomean.left_out(), ", ")), TextCell(absl::StrJoin(geomean.models(), ", "))}));
    }
    return sheet;
  }

  static Row ResultCells(const v1::Result& result, const std::vector<std::pair<std::string, bool>>& metrics) {
    Row row = {TextCell(result.model()), TextCell(result.case_()), WordCell(Word(result.verdict())),
               TextCell(Word(result.outcome())), TextCell(result.status())};
    for (const auto& [metric, is_whole] : metrics) {
      const auto value = result.metrics().find(metric);
      row.push_back(value == result.metrics().end() ? Cell() : MeasureCell(value->second));
      if (is_whole) row.back().digits = Digits::kWhole;
    }
    Cell seconds;
    if (result.seconds() > 0) seconds = {.value = result.seconds(), .digits = Digits::kOneDecimal};
    const bool ran_here = !result.agent().empty();
    return Joined(std::move(row),
                  {seconds, ran_here ? CountCell(result.attempts()) : Cell(), TextCell(ran_here ? PlaceOf(result) : ""),
                   TextCell(result.note()), TextCell(result.message())});
  }

  Sheet VariantSheet(const Group& group) const {
    const std::string& suite = group.suite->name();
    const std::string place = report_.Place(group.run->id(), suite, group.variant);
    const Totals totals = TotalsOf(group);
    const auto metrics = MetricColumns(group);
    Sheet sheet = NewSheet(place.empty() ? suite : place,
                           {fmt::format("{} {}", suite, absl::StrJoin(group.variant, " ", absl::PairFormatter("="))),
                            fmt::format("{} of {} passed in run {} of job {}.", totals.passed, totals.Planned(),
                                        group.run->id(), report_.Id())},
                           Joined(Joined({"Model", "Case", "Verdict", "Outcome", "Status"}, KeysOf(metrics)),
                                  {"Seconds", "Attempts", "Device", "Note", "Message"}));
    sheet.key_columns = 1;
    for (const v1::Result& result : group.results) sheet.rows.push_back(ResultCells(result, metrics));
    DropEmptyColumns(sheet);
    return sheet;
  }

  const Report& report_;
  const Comparison& comparison_;
  Names axes_ = report_.Axes();
  // Those that have a geomean.
  std::set<std::string> metrics_;
};

}  // namespace

void WriteXlsx(const Report& report, const Comparison& comparison, const fs::path& path) {
  SaveWorkbook(Book(report, comparison).Sheets(), path);
}

}  // namespace harrow::cli::report

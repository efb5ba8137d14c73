#include "cli/commands/expect/sheet.h"

#include <algorithm>
#include <set>

#include "cli/commands/expect/baseline_word.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/formats/expectation_file.h"
#include "common/model/precedence.h"

namespace harrow::cli {
namespace {

// In the order in which they were set.
using Candidates = std::vector<const v1::Expectation*>;

bool IsImported(const v1::Expectation* expectation) { return !expectation->source().empty(); }

template <typename Predicate>
Candidates CandidatesWhere(Candidates candidates, const Predicate& is_wanted) {
  std::erase_if(candidates, [&](const v1::Expectation* each) { return !is_wanted(each); });
  return candidates;
}

Candidates CandidatesFor(const Candidates& candidates, const std::string& axis, const std::string& value) {
  const Values variant = {{axis, value}};
  return CandidatesWhere(candidates, [&](const auto* each) { return Contradiction(each->variant(), variant).empty(); });
}

// Among equals, the latest. Null if there is none.
const v1::Expectation* HighestPrecedence(const Candidates& candidates) {
  const v1::Expectation* best = nullptr;
  for (const v1::Expectation* each : candidates) {
    if (best == nullptr || Precedence(*each) >= Precedence(*best)) best = each;
  }
  return best;
}

void AddAxisValues(Names& values, const Candidates& candidates, const std::string& axis) {
  for (const v1::Expectation* each : candidates) {
    const auto value = each->variant().find(axis);
    if (value != each->variant().end() && std::ranges::count(values, value->second) == 0) {
      values.push_back(value->second);
    }
  }
}

// What is left of the widest row that was imported. It shows which columns its file had.
Candidates WidestImportedRow(const Candidates& candidates) {
  std::map<Names, Candidates> rows;
  Candidates widest;
  for (const v1::Expectation* each : CandidatesWhere(candidates, IsImported)) {
    Candidates& row = rows[{each->source(), Assignments(each->labels()), each->model()}];
    row.push_back(each);
    if (row.size() > widest.size()) widest = row;
  }
  return widest;
}

std::string ColumnAxisOf(const Candidates& candidates) {
  const Candidates row = WidestImportedRow(candidates);
  return row.size() < 2 ? kDtypeAxis : Contradiction(row.front()->variant(), Sorted(row.back()->variant()));
}

Names ColumnsOf(const Candidates& candidates, const plan::SuiteSpec& suite, const std::string& axis) {
  Names columns;
  AddAxisValues(columns, WidestImportedRow(candidates), axis);
  const auto declared = std::ranges::find(suite.axes(), axis, &plan::SuiteSpec::Axis::name);
  if (columns.empty() && declared != suite.axes().end()) {
    columns = {declared->values().begin(), declared->values().end()};
  }
  AddAxisValues(columns, candidates, axis);
  if (columns.empty()) {
    throw InvalidInput("suite {} has no {} to make columns of; use --layout pytorch", suite.name(), axis);
  }
  return columns;
}

BaselineLayout UsualLayout(const Candidates& candidates, const std::string& column_axis) {
  const auto has_limits = [](const v1::Expectation* each) { return !each->limits().empty(); };
  const auto has_column = [&](const v1::Expectation* each) { return each->variant().contains(column_axis); };
  const v1::Expectation* imported = HighestPrecedence(CandidatesWhere(candidates, IsImported));
  const Candidates samples = imported == nullptr ? candidates : Candidates{imported};
  const bool has_columns = std::ranges::any_of(samples, has_column) && std::ranges::none_of(samples, has_limits);
  return has_columns ? BaselineLayout::kXpuOps : BaselineLayout::kPytorch;
}

// A name that an import reads back as this suite and mode: the imported file's, or else one in upstream's style.
std::string SheetFileName(const Candidates& candidates, const plan::SuiteSpec& suite, const std::string& mode) {
  const auto named = [&](const std::string& word) {
    return PathComponent(fmt::format("inductor_{}{}{}.csv", suite.name(), word.empty() ? "" : "_", word));
  };
  const v1::Expectation* imported = HighestPrecedence(CandidatesWhere(candidates, IsImported));
  const std::string source = imported == nullptr ? "" : PathComponent(imported->source());
  for (const std::string& name : {source, named(mode.substr(0, mode.find('-')))}) {
    const bool is_same_scope = NamesSuite(name, suite.name()) && ScopeOfExpectationFile(name, suite)[kModeAxis] == mode;
    if (is_same_scope && name.ends_with(".csv")) return name;
  }
  return named(mode);
}

void CheckNoConflict(const v1::Expectation& best, const v1::Expectation& other) {
  if (Expected(best) == Expected(other)) return;
  const auto check = [&](const char* option, const TextMap& ours, const TextMap& theirs) {
    const std::string name = Contradiction(ours, Sorted(theirs));
    if (name.empty()) return;
    throw InvalidInput("{0} of {1} expects {2} with {3}={4} and {5} with {3}={6}; choose one with {7} {3}=VALUE",
                       Quoted(best.model()), best.suite(), Expected(other), name, theirs.at(name), Expected(best),
                       ours.at(name), option);
  };
  check("--label", best.labels(), other.labels());
  check("--variant", best.variant(), other.variant());
}

const v1::Expectation* SheetCell(const Candidates& candidates) {
  const v1::Expectation* best = HighestPrecedence(candidates);
  for (const v1::Expectation* other : candidates) CheckNoConflict(*best, *other);
  return best;
}

// Imported rows keep their order, and the others go where the alphabet has room, so that a diff is small.
Names RowOrder(const Candidates& candidates) {
  Names models;
  std::set<std::string> seen;
  for (const v1::Expectation* each : CandidatesWhere(candidates, IsImported)) {
    if (seen.insert(each->model()).second) models.push_back(each->model());
  }
  for (const v1::Expectation* each : candidates) {
    const std::string& model = each->model();
    if (!seen.insert(model).second) continue;
    auto place =
        std::ranges::adjacent_find(models, [&](const auto& a, const auto& b) { return a < model && model < b; });
    if (place != models.end()) {
      ++place;
    } else if (!models.empty() && model < models.back()) {
      place = models.begin();
    }
    models.insert(place, model);
  }
  return models;
}

void AddSheetRows(BaselineSheet& sheet, const Candidates& candidates, const std::string& column_axis) {
  std::map<std::string, Candidates> by_model;
  for (const v1::Expectation* each : candidates) by_model[each->model()].push_back(each);
  for (const std::string& model : RowOrder(candidates)) {
    BaselineSheet::Row& row = sheet.rows.emplace_back();
    row.model = model;
    const Candidates& own = by_model.at(model);
    for (const std::string& column : sheet.columns) {
      const bool is_whole_row = sheet.layout == BaselineLayout::kPytorch;
      row.cells.push_back(SheetCell(is_whole_row ? own : CandidatesFor(own, column_axis, column)));
    }
  }
}

Candidates CandidatesIn(const Expectations& stored, const std::string& suite, const BaselineChoice& choice) {
  Candidates candidates;
  for (const v1::Expectation& each : stored) {
    if (each.suite() == suite && each.case_().empty() && !IsExpired(each) &&
        Contradiction(each.variant(), choice.variant).empty() && Contradiction(each.labels(), choice.labels).empty()) {
      candidates.push_back(&each);
    }
  }
  return candidates;
}

}  // namespace

std::vector<BaselineSheet> BaselineSheetsOf(const plan::SuiteSpec& suite, const Expectations& stored,
                                            BaselineChoice choice) {
  // What every baseline file is about, whatever its name: accuracy.
  choice.variant.merge(ScopeOfExpectationFile("", suite));
  const Candidates all = CandidatesIn(stored, suite.name(), choice);
  if (all.empty()) return {};
  const std::string column_axis = ColumnAxisOf(all);
  const std::string chosen_column = choice.variant[column_axis];
  Names modes;
  if (column_axis != kModeAxis) AddAxisValues(modes, all, kModeAxis);
  if (modes.empty()) modes.push_back(choice.variant[kModeAxis]);

  std::vector<BaselineSheet> sheets;
  for (const std::string& mode : modes) {
    const Candidates candidates = mode.empty() ? all : CandidatesFor(all, kModeAxis, mode);
    BaselineSheet& sheet = sheets.emplace_back();
    sheet.suite = suite.name();
    sheet.mode = mode;
    sheet.file_name = SheetFileName(candidates, suite, mode);
    sheet.layout = choice.layout.value_or(UsualLayout(candidates, column_axis));
    if (sheet.layout == BaselineLayout::kPytorch) {
      sheet.columns = {"accuracy"};
    } else {
      sheet.columns = chosen_column.empty() ? ColumnsOf(candidates, suite, column_axis) : Names{chosen_column};
    }
    AddSheetRows(sheet, candidates, column_axis);
  }
  return sheets;
}

}  // namespace harrow::cli

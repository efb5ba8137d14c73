#include "coordinator/store/sql/filter.h"

#include <absl/strings/str_replace.h>

#include <map>

namespace harrow::store {

FilterClause::FilterClause(const v1::Filter& filter, const std::string& outcome, const std::string& verdict) {
  AnyOf("r.name", {filter.runs().begin(), filter.runs().end()});
  if (!filter.suites().empty()) {
    sql_ += " AND EXISTS (SELECT 1 FROM json_each(?) WHERE s.suite = value OR instr(s.suite, value || '@') = 1)";
    parameters_.emplace_back(filter.suites().begin(), filter.suites().end());
  }
  AnyOf("a.agent", {filter.agents().begin(), filter.agents().end()});
  AnyOf(outcome, WordsOf<v1::Outcome>(filter.outcomes()));
  AnyOf(verdict, WordsOf<v1::Verdict>(filter.verdicts()));
  MatchTask(filter);
}

FilterClause FilterClause::OverHistory(const v1::Filter& filter) {
  FilterClause clause;
  clause.AnyOf("t.suite", {filter.suites().begin(), filter.suites().end()});
  clause.MatchTask(filter);
  return clause;
}

void FilterClause::MatchTask(const v1::Filter& filter) {
  AnyOf("t.model", {filter.models().begin(), filter.models().end()});
  std::map<std::string, Names> by_axis;
  for (const std::string& pair : filter.variant()) by_axis[pair.substr(0, pair.find('='))].push_back(',' + pair + ',');
  for (auto& [axis, pairs] : by_axis) {
    sql_ += " AND EXISTS (SELECT 1 FROM json_each(?) WHERE instr(',' || t.variant || ',', value))";
    parameters_.push_back(std::move(pairs));
  }
}

void FilterClause::AnyOf(const std::string& expression, Names values) {
  if (values.empty()) return;
  sql_ += " AND " + expression + " IN (SELECT value FROM json_each(?))";
  parameters_.push_back(std::move(values));
}

void FilterClause::BindTo(Rows& rows) const {
  for (const Names& values : parameters_) rows.Bind(values);
}

std::string Containing(std::string_view text) {
  return '%' + absl::StrReplaceAll(std::string(text), {{"\\", "\\\\"}, {"%", "\\%"}, {"_", "\\_"}}) + '%';
}

}  // namespace harrow::store

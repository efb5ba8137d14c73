#pragma once

#include <string>
#include <vector>

#include "coordinator/store/sql/database.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::store {

template <typename Enum, typename Range>
Names WordsOf(const Range& values) {
  Names words;
  for (const auto value : values) words.push_back(Word(static_cast<Enum>(value)));
  return words;
}

// A Filter as SQL conditions over runs `r`, stages `s`, tasks `t` and attempts `a`. Users' values are only ever bound.
class FilterClause {
 public:
  // `outcome` and `verdict` are the expressions that those fields match.
  FilterClause(const v1::Filter& filter, const std::string& outcome, const std::string& verdict);

  // Only suites, models and variant, over a `t` that has all three.
  static FilterClause OverHistory(const v1::Filter& filter);

  // Empty, or starts with AND.
  const std::string& sql() const { return sql_; }
  void BindTo(Rows& rows) const;

 private:
  FilterClause() = default;

  void MatchTask(const v1::Filter& filter);
  void AnyOf(const std::string& expression, Names values);

  std::string sql_;
  std::vector<Names> parameters_;
};

// The pattern for LIKE, with a backslash as its ESCAPE, that matches whatever contains the text.
std::string Containing(std::string_view text);

}  // namespace harrow::store

#include "coordinator/store/expectations.h"

namespace harrow::store {

void PutExpectation(Database& db, const v1::Expectation& e) {
  db.Execute("REPLACE INTO expectations (suite, model, case_name, variant, labels, body) VALUES (?, ?, ?, ?, ?, ?)",
             e.suite(), e.model(), e.case_(), Sorted(e.variant()), Sorted(e.labels()), e);
}

bool DeleteExpectation(Database& db, const v1::Expectation& e) {
  return db.Execute("DELETE FROM expectations WHERE (suite, model, case_name, variant, labels) = (?, ?, ?, ?, ?)",
                    e.suite(), e.model(), e.case_(), Sorted(e.variant()), Sorted(e.labels())) > 0;
}

std::vector<v1::Expectation> ExpectationsOf(Database& db, const std::string& suite) {
  return db.Column<v1::Expectation>("SELECT body FROM expectations WHERE suite = ? ORDER BY id", suite);
}

Names SuitesWithExpectations(Database& db) { return db.Column<std::string>("SELECT DISTINCT suite FROM expectations"); }

Page<v1::Expectation> ListExpectations(Database& db, const std::string& suite, const std::string& model, int page_size,
                                       const std::string& page_token) {
  Rows row =
      db.Query("SELECT id, body FROM expectations WHERE id >= ? AND ? IN ('', suite) AND ? IN ('', model) ORDER BY id",
               PagePosition(page_token, 0), suite, model);
  Page<v1::Expectation> page;
  for (PageBudget budget(page_size); row.Next();) {
    const auto id = row.Read<int64_t>();
    if (budget.IsSpent()) {
      page.next_token = std::to_string(id);
      break;
    }
    budget.Spend(*page.rows.Add() = row.Read<v1::Expectation>());
  }
  return page;
}

void PinExpectations(Database& db, StageId stage, const plan::Expectations& expectations) {
  db.Execute("UPDATE stages SET expectations = ? WHERE id = ?", expectations, stage);
}

plan::Expectations PinnedExpectations(Database& db, StageId stage) {
  return db.Find<plan::Expectations>("SELECT expectations FROM stages WHERE id = ?", stage)
      .value_or(plan::Expectations());
}

}  // namespace harrow::store

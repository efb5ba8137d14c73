#include "coordinator/store/discoveries.h"

#include <fmt/ranges.h>

namespace harrow::store {

void PutLastList(Database& db, const std::string& suite, const Values& scope, const LastList& list) {
  db.Execute("REPLACE INTO last_lists (suite, scope, job, models) VALUES (?, ?, ?, ?)", suite, scope, list.job,
             list.models);
}

std::optional<LastList> FindLastList(Database& db, const std::string& suite, const Values& scope) {
  Rows row = db.Query("SELECT job, models FROM last_lists WHERE suite = ? AND scope = ?", suite, scope);
  if (!row.Next()) return std::nullopt;
  LastList list;
  row.ReadInto(list.job, list.models);
  return list;
}

void DescribeStage(Database& db, const StageFacts& facts) {
  db.Execute("UPDATE stages SET scope = ?, branch = ?, is_whole_list = ? WHERE id = ?", facts.scope, facts.branch,
             facts.is_whole_list, facts.stage);
}

std::vector<StageFacts> StagesOfSuite(Database& db, const std::string& suite, const std::set<JobId>& jobs) {
  Rows row = db.Query(R"(SELECT s.id, s.scope, s.branch, s.is_whole_list, r.job, r.name, r.arch
                         FROM json_each(?) j CROSS JOIN runs r ON r.job = j.value CROSS JOIN stages s ON s.run = r.id
                         WHERE s.suite = ? AND EXISTS (SELECT 1 FROM tallies WHERE stage = s.id) ORDER BY s.id DESC)",
                      fmt::format("[{}]", fmt::join(jobs, ",")), suite);
  std::vector<StageFacts> stages;
  while (row.Next()) {
    StageFacts& s = stages.emplace_back();
    row.ReadInto(s.stage, s.scope, s.branch, s.is_whole_list, s.job, s.run.name, s.run.arch);
    s.run.scope = s.scope;
  }
  return stages;
}

}  // namespace harrow::store

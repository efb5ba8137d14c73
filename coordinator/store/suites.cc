#include "coordinator/store/suites.h"

#include "common/base/error.h"
#include "coordinator/store/sql/json.h"

namespace harrow::store {
namespace {

Lists ReadLists(Rows row) {
  Lists lists;
  while (row.Next()) {
    Names& models = lists[row.Read<std::string>()];
    models = NamesFromJson(row.Read<std::string>());
  }
  return lists;
}

Lists ListsSetByHand(Database& db, const std::string& suite) {
  return ReadLists(db.Query("SELECT name, models FROM lists WHERE suite = ? AND NOT from_push", suite));
}

}  // namespace

std::optional<plan::SuiteSpec> FindSpec(Database& db, const std::string& name) {
  return db.Find<plan::SuiteSpec>("SELECT spec FROM suites WHERE name = ?", name);
}

void PushSuite(Database& db, const Suite& suite, absl::Time now) {
  const std::string& name = suite.spec.name();
  db.Execute(
      R"(INSERT INTO suites (name, spec, pushed_at) VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET spec = ?2, pushed_at = ?3, is_built_in = NULL)",
      name, suite.spec, now);
  db.Execute("DELETE FROM lists WHERE suite = ? AND from_push", name);
  for (const auto& [list, models] : suite.lists) {
    db.Execute("INSERT OR IGNORE INTO lists (suite, name, from_push, models) VALUES (?, ?, 1, ?)", name, list, models);
  }
}

void PutBuiltInSuite(Database& db, const Suite& suite, absl::Time now) {
  const std::string& name = suite.spec.name();
  const std::optional<plan::SuiteSpec> stored = FindSpec(db, name);
  if (stored && (stored->version() == suite.spec.version() || !IsBuiltIn(db, name))) return;
  PushSuite(db, suite, now);
  db.Execute("UPDATE suites SET is_built_in = 1 WHERE name = ?", name);
}

bool IsBuiltIn(Database& db, const std::string& name) {
  return db.Find<bool>("SELECT is_built_in FROM suites WHERE name = ?", name).value_or(false);
}

Names PushWarnings(Database& db, const Suite& suite) {
  const std::string& name = suite.spec.name();
  Names warnings;
  const auto current = FindSpec(db, name);
  if (current && current->version() != suite.spec.version()) {
    warnings.push_back(
        fmt::format("this replaces version {:.12} of suite {}, for every later job", current->version(), name));
  }
  for (const auto& [list, models] : ListsSetByHand(db, name)) {
    if (!suite.lists.contains(list) || suite.lists.at(list).empty()) continue;
    warnings.push_back(
        fmt::format("list {1} was set by hand, and stays; to use the folder's, first run `harrow list remove {0} {1}`",
                    name, list));
  }
  return warnings;
}

Suite AsIfPushed(Database& db, Suite suite) {
  for (auto& [name, models] : ListsSetByHand(db, suite.spec.name())) suite.lists[name] = std::move(models);
  return suite;
}

Suite LoadSuite(Database& db, const std::string& name) {
  std::optional<plan::SuiteSpec> spec = FindSpec(db, name);
  if (!spec) {
    throw NotFound("{}. Store a suite with `harrow suite push DIR`", UnknownName("suite", name, SuiteNames(db)));
  }
  return {.spec = std::move(*spec),
          .lists = ReadLists(db.Query("SELECT name, models FROM lists WHERE suite = ?", name))};
}

Names SuiteNames(Database& db) { return db.Column<std::string>("SELECT name FROM suites ORDER BY name"); }

absl::Time PushedAt(Database& db, const std::string& name) {
  return db.Find<absl::Time>("SELECT pushed_at FROM suites WHERE name = ?", name).value_or(absl::UnixEpoch());
}

void SetList(Database& db, const std::string& suite, const std::string& name, const Names& models) {
  db.Execute("REPLACE INTO lists (suite, name, from_push, models) VALUES (?, ?, 0, ?)", suite, name, models);
}

void DeleteList(Database& db, const std::string& suite, const std::string& name) {
  // An empty list is one that the suite discovers.
  const bool discovers = FindSpec(db, suite).value_or(plan::SuiteSpec()).has_discover();
  db.Execute(discovers ? "UPDATE lists SET models = '[]', from_push = 1 WHERE suite = ? AND name = ?"
                       : "DELETE FROM lists WHERE suite = ? AND name = ?",
             suite, name);
}

}  // namespace harrow::store

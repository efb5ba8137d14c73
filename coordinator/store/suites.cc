#include "coordinator/store/suites.h"

#include "common/error.h"
#include "coordinator/store/json.h"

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

}  // namespace

void PushSuite(Database& db, const Suite& suite, absl::Time now) {
  const std::string& name = suite.spec.name();
  db.Execute(
      "INSERT INTO suites (name, spec, pushed_at) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET spec = ?2, pushed_at = "
      "?3",
      name, suite.spec, now);
  db.Execute("DELETE FROM lists WHERE suite = ? AND from_push", name);
  for (const auto& [list, models] : suite.lists) {
    db.Execute(R"(INSERT INTO lists (suite, name, from_push, models) VALUES (?1, ?2, 1, ?3)
                  ON CONFLICT DO UPDATE SET from_push = 1, models = ?3 WHERE ?3 != '[]')",
               name, list, models);
  }
}

Suite AsIfPushed(Database& db, Suite suite) {
  Lists by_hand =
      ReadLists(db.Query("SELECT name, models FROM lists WHERE suite = ? AND NOT from_push", suite.spec.name()));
  for (auto& [name, models] : by_hand) {
    if (suite.lists[name].empty()) suite.lists[name] = std::move(models);
  }
  return suite;
}

Suite LoadSuite(Database& db, const std::string& name) {
  auto spec = db.Find<plan::SuiteSpec>("SELECT spec FROM suites WHERE name = ?", name);
  if (!spec)
    throw NotFound("{}. Store a suite with `harrow suite push DIR`", UnknownName("suite", name, SuiteNames(db)));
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
  db.Execute("DELETE FROM lists WHERE suite = ? AND name = ?", suite, name);
}

}  // namespace harrow::store

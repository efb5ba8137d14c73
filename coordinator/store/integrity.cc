#include "coordinator/store/integrity.h"

#include <fmt/core.h>

#include "common/base/text.h"

namespace harrow::store {

Names DamageIn(Database& db, size_t limit) {
  Names damage;
  for (const std::string& finding : db.Column<std::string>(fmt::format("PRAGMA integrity_check({})", limit))) {
    for (const std::string_view line : Split(finding, '\n')) {
      if (line != "ok" && !line.starts_with("***")) damage.emplace_back(line);
    }
  }
  // Following references through damaged pages would only fail.
  if (!damage.empty()) return damage;
  return db.Column<std::string>(R"(SELECT 'a row of ' || "table" || ' points to one of ' || parent || ' that is gone'
                                   FROM pragma_foreign_key_check LIMIT ?)",
                                limit);
}

uint64_t CountJobs(Database& db) { return db.Find<uint64_t>("SELECT count(*) FROM jobs").value_or(0); }

void TestWrite(Database& db) {
  db.RunScript(fmt::format("PRAGMA user_version = {}", db.Find<int>("PRAGMA user_version").value_or(0)));
}

}  // namespace harrow::store

#include "coordinator/store/overview/names.h"

#include "coordinator/store/sql/filter.h"

namespace harrow::store {
namespace {

std::vector<KnownName> ReadNames(Rows row) {
  std::vector<KnownName> names;
  while (row.Next()) {
    KnownName& name = names.emplace_back();
    row.ReadInto(name.suite, name.model, name.case_name);
  }
  return names;
}

}  // namespace

std::optional<JobId> NextJobToIndex(Database& db) {
  return db.Find<JobId>(R"(SELECT id FROM jobs INDEXED BY unindexed_jobs
                           WHERE is_indexed IS NULL AND state NOT IN ('queued', 'running') ORDER BY id DESC)");
}

std::vector<KnownName> NewNamesOf(Database& db, JobId job) {
  return ReadNames(db.Query(R"(
      SELECT s.suite, t.model, '' FROM tasks t CROSS JOIN stages s ON s.id = t.stage
      WHERE t.job = ?1 AND t.kind IS NULL AND t.attempt IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM known_models k WHERE (k.model, k.suite) = (t.model, s.suite))
      UNION
      SELECT s.suite, t.model, c.name
      FROM tasks t CROSS JOIN stages s ON s.id = t.stage CROSS JOIN cases c ON c.attempt = t.attempt
      WHERE t.job = ?1 AND t.kind IS NULL AND c.name != ''
        AND NOT EXISTS (SELECT 1 FROM known_cases k WHERE (k.model, k.suite, k.name) = (t.model, s.suite, c.name)))",
                            job));
}

void AddKnownName(Database& db, JobId job, const KnownName& name) {
  if (name.case_name.empty()) {
    db.Execute("INSERT OR IGNORE INTO known_models VALUES (?, ?, ?)", name.model, name.suite, job);
  } else {
    db.Execute("INSERT OR IGNORE INTO known_cases VALUES (?, ?, ?, ?)", name.model, name.suite, name.case_name, job);
  }
}

void AddKnownCommit(Database& db, JobId job, const std::string& commit) {
  db.Execute("INSERT OR IGNORE INTO known_commits VALUES (?, ?)", job, commit);
}

void MarkIndexed(Database& db, JobId job) { db.Execute("UPDATE jobs SET is_indexed = 1 WHERE id = ?", job); }

std::vector<KnownName> ModelsContaining(Database& db, const std::string& text, int limit) {
  return ReadNames(db.Query(
      R"(SELECT suite, model, '' FROM known_models WHERE model LIKE ? ESCAPE '\' ORDER BY length(model), 2, 1 LIMIT ?)",
      Containing(text), limit));
}

std::vector<KnownName> CasesContaining(Database& db, const std::string& text, int limit) {
  return ReadNames(db.Query(
      R"(SELECT suite, model, name FROM known_cases WHERE name LIKE ? ESCAPE '\' ORDER BY length(name), 3, 2 LIMIT ?)",
      Containing(text), limit));
}

Names AgentsContaining(Database& db, const std::string& text, int limit) {
  return db.Column<std::string>(
      R"(SELECT name FROM agents WHERE name LIKE ? ESCAPE '\' ORDER BY length(name), 1 LIMIT ?)", Containing(text),
      limit);
}

std::vector<std::pair<JobId, std::string>> CommitsContaining(Database& db, const std::string& text, int limit) {
  std::vector<std::pair<JobId, std::string>> commits;
  Rows row = db.Query(
      R"(SELECT job, min(name) FROM known_commits WHERE name LIKE ? ESCAPE '\' GROUP BY job ORDER BY job DESC LIMIT ?)",
      Containing(text), limit);
  while (row.Next()) {
    auto& [job, commit] = commits.emplace_back();
    row.ReadInto(job, commit);
  }
  return commits;
}

}  // namespace harrow::store

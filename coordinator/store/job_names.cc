#include "coordinator/store/job_names.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "harrow/storage/v1/plan.pb.h"

namespace harrow::store {
namespace {

// A partial rerun that passes must not make its name look green.
std::optional<JobId> NthLatestWholeJob(Database& db, const std::string& name, const std::string& token, uint32_t n) {
  return LatestJobNamed(db, name, token, [&](const NamedJob& job) { return !job.is_partial && n-- == 0; });
}

}  // namespace

void ForEachJobNamed(Database& db, const std::string& name, const std::string& token,
                     absl::FunctionRef<bool(const NamedJob&)> visit) {
  // Plans are large and only a rerun's matters, so the others read as empty. GLOB's other wildcards stay plain text.
  // An admin who reruns somebody's job, to look into it, does not thereby vouch for it.
  Rows row = db.Query(R"(
      WITH tokens(name) AS (
        SELECT ?2 UNION
        SELECT token FROM trusted_names WHERE ?1 GLOB replace(replace(pattern, '[', '[[]'), '?', '[?]'))
      SELECT id, state, submitted_at, finished_at, started_at IS NOT NULL, rerun_of IS NOT NULL, accepted,
             iif(rerun_of IS NULL, NULL, plan)
      FROM jobs j WHERE name = ?1 AND (submitter_role = 'admin' OR submitted_by IN tokens)
        AND (rerun_of IS NULL OR (submitted_by = ?2 AND submitter_role != 'admin') OR NOT EXISTS (
          WITH RECURSIVE earlier(id) AS (SELECT j.rerun_of UNION SELECT rerun_of FROM earlier JOIN jobs USING (id))
          SELECT 1 FROM earlier JOIN jobs o USING (id)
          WHERE o.name = ?1 AND o.submitter_role != 'admin' AND o.submitted_by NOT IN tokens))
      ORDER BY submitted_at DESC, id DESC)",
                      name, token);
  while (row.Next()) {
    NamedJob job;
    storage::v1::JobPlan plan;
    row.ReadInto(job.id, job.state, job.submitted_at, job.finished_at, job.has_started, job.is_rerun, job.is_accepted,
                 plan);
    job.is_partial = plan.is_partial() && !plan.is_trial();
    if (!visit(job)) return;
  }
}

std::optional<JobId> LatestJobNamed(Database& db, const std::string& name, const std::string& token,
                                    absl::FunctionRef<bool(const NamedJob&)> is_wanted) {
  std::optional<JobId> found;
  ForEachJobNamed(db, name, token, [&](const NamedJob& job) {
    if (is_wanted(job)) found = job.id;
    return !found;
  });
  return found;
}

std::string TokenMeantBy(Database& db, const std::string& name, const std::string& caller) {
  if (NthLatestWholeJob(db, name, caller, 0)) return caller;
  constexpr size_t kMaxChoices = 10;
  Names tokens;
  Names choices;
  // Whoever reruns a job has not thereby used its name, unless it is the trial's own.
  Rows row = db.Query(R"(SELECT submitted_by, max(id) FROM jobs j
                         WHERE name = ?1 AND (rerun_of IS NULL OR (SELECT name FROM jobs WHERE id = j.rerun_of) != ?1)
                         GROUP BY 1 ORDER BY 2 DESC LIMIT ?2)",
                      name, kMaxChoices);
  while (row.Next()) {
    tokens.push_back(row.Read<std::string>());
    choices.push_back(fmt::format("job {} by {}", row.Read<JobId>(), tokens.back()));
  }
  if (tokens.size() <= 1) return tokens.empty() ? caller : tokens.front();
  throw FailedPrecondition(
      "{} could mean {}. Give the id, or have an admin say whose jobs count: `harrow token trust TOKEN NAME`",
      Quoted(name), absl::StrJoin(choices, " or "));
}

JobId ResolveJob(Database& db, const std::string& reference, const std::string& caller) {
  const bool is_hash_number =
      reference.starts_with('#') && !db.Find<bool>("SELECT 1 FROM jobs WHERE name = ?", reference);
  const std::string digits = reference.substr(is_hash_number ? 1 : 0);
  if (JobId id = 0; digits.find_first_not_of("0123456789") == std::string::npos && absl::SimpleAtoi(digits, &id)) {
    if (!db.Find<JobId>("SELECT id FROM jobs WHERE id = ?", id)) {
      throw NotFound("there is no job {}; `harrow jobs` lists them", id);
    }
    return id;
  }
  const size_t tilde = reference.find('~');
  const std::string name = reference.substr(0, tilde);
  uint32_t back = 0;
  if (name.empty() || (tilde != std::string::npos && !absl::SimpleAtoi(reference.substr(tilde + 1), &back))) {
    throw InvalidInput("{} does not name a job; give an id, `last`, a name, or NAME~1 for the one before",
                       Quoted(reference));
  }
  const auto nth_latest = [&](uint32_t n) {
    return name == "last"
               ? db.Find<JobId>("SELECT id FROM jobs WHERE bisects IS NULL ORDER BY id DESC LIMIT 1 OFFSET ?", n)
               : NthLatestWholeJob(db, name, TokenMeantBy(db, name, caller), n);
  };
  if (const std::optional<JobId> id = nth_latest(back)) return *id;
  if (nth_latest(0)) {
    throw NotFound("{} goes further back than there are jobs; `harrow jobs` lists them", Quoted(reference));
  }
  const Names names =
      db.Column<std::string>("SELECT DISTINCT name FROM (SELECT name FROM jobs ORDER BY id DESC LIMIT 1000)");
  if (names.empty()) throw NotFound("there are no jobs yet; submit one with `harrow submit JOB.yaml`");
  throw NotFound("{}", UnknownName("job", name, names));
}

Names JobNames(Database& db) { return db.Column<std::string>("SELECT DISTINCT name FROM jobs"); }

std::vector<JobId> LatestImports(Database& db) {
  return db.Column<JobId>(R"(SELECT max(id) FROM (SELECT id, name FROM jobs ORDER BY id DESC LIMIT 1000) j
                             WHERE (SELECT agent = '' AND kind = 'task' FROM attempts WHERE job = j.id) GROUP BY name)");
}

void SetTrustedNames(Database& db, const std::string& token, const Names& patterns) {
  db.Execute("DELETE FROM trusted_names WHERE token = ?", token);
  db.Execute("INSERT INTO trusted_names (token, pattern) SELECT DISTINCT ?, value FROM json_each(?)", token, patterns);
}

Names TrustedNamesOf(Database& db, const std::string& token) {
  return db.Column<std::string>("SELECT pattern FROM trusted_names WHERE token = ? ORDER BY pattern", token);
}

}  // namespace harrow::store

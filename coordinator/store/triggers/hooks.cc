#include "coordinator/store/triggers/hooks.h"

namespace harrow::store {
namespace {

template <typename... Args>
std::vector<HookCallRecord> HookCallsWhere(Database& db, const std::string& condition, const Args&... args) {
  std::vector<HookCallRecord> calls;
  Rows row = db.Query(
      "SELECT id, hook, job, event, state, tries, queued_at, last_try_at, next_try_at, message FROM hook_calls WHERE " +
          condition,
      args...);
  while (row.Next()) {
    HookCallRecord& c = calls.emplace_back();
    row.ReadInto(c.id, c.hook, c.job, c.event, c.state, c.tries, c.queued_at, c.last_try_at, c.next_try_at, c.message);
  }
  return calls;
}

}  // namespace

void PutHook(Database& db, const v1::Hook& hook) {
  db.Execute("INSERT INTO hooks (name, spec) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET spec = ?2", hook.name(),
             hook);
}

std::optional<v1::Hook> FindHook(Database& db, const std::string& name) {
  return db.Find<v1::Hook>("SELECT spec FROM hooks WHERE name = ?", name);
}

std::vector<v1::Hook> Hooks(Database& db) { return db.Column<v1::Hook>("SELECT spec FROM hooks ORDER BY name"); }

bool DeleteHook(Database& db, const std::string& name) {
  return db.Execute("DELETE FROM hooks WHERE name = ?", name) > 0;
}

void InsertHookCall(Database& db, const std::string& hook, JobId job, v1::HookEvent event, absl::Time now) {
  db.Execute(R"(INSERT INTO hook_calls (hook, job, event, state, tries, queued_at, next_try_at, message)
                VALUES (?1, ?2, ?3, 'queued', 0, ?4, ?4, ''))",
             hook, job, event, now);
}

void UpdateHookCall(Database& db, const HookCallRecord& call) {
  db.Execute("UPDATE hook_calls SET state = ?, tries = ?, last_try_at = ?, next_try_at = ?, message = ? WHERE id = ?",
             call.state, call.tries, call.last_try_at, call.next_try_at, call.message, call.id);
}

std::optional<HookCallRecord> FindWaitingHookCall(Database& db, int64_t id) {
  const std::vector<HookCallRecord> calls = HookCallsWhere(db, "id = ? AND state = 'queued'", id);
  return calls.empty() ? std::nullopt : std::optional(calls.front());
}

std::vector<HookCallRecord> WaitingHookCalls(Database& db) {
  return HookCallsWhere(db, "state = 'queued' ORDER BY id");
}

std::vector<HookCallRecord> LatestHookCalls(Database& db, const std::string& hook, int limit) {
  return HookCallsWhere(db, "hook = ? ORDER BY id DESC LIMIT ?", hook, limit);
}

void NotePassedOver(Database& db, const std::string& hook, JobId job, const std::string& reason) {
  db.Execute("DELETE FROM passed_over_jobs WHERE hook = ? AND reason = ?", hook, reason);
  db.Execute("REPLACE INTO passed_over_jobs (hook, job, reason) VALUES (?, ?, ?)", hook, job, reason);
  db.Execute(R"(DELETE FROM passed_over_jobs WHERE hook = ?1
                AND job NOT IN (SELECT job FROM passed_over_jobs WHERE hook = ?1 ORDER BY job DESC LIMIT 5))",
             hook);
}

std::vector<v1::PassedOverJob> JobsPassedOver(Database& db, const std::string& hook) {
  std::vector<v1::PassedOverJob> jobs;
  Rows row = db.Query("SELECT job, reason FROM passed_over_jobs WHERE hook = ? ORDER BY job DESC", hook);
  while (row.Next()) {
    v1::PassedOverJob& job = jobs.emplace_back();
    job.set_hook(hook);
    job.set_job_id(row.Read<JobId>());
    job.set_reason(row.Read<std::string>());
  }
  return jobs;
}

}  // namespace harrow::store

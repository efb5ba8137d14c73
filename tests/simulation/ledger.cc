#include "tests/simulation/ledger.h"

namespace harrow::simulation {

Ledger Ledger::Read(store::Database& db) {
  Ledger ledger;
  for (store::Rows row =
           db.Query(R"(SELECT lease, agent, instance, json_insert(coalesce(peers, '[]'), '$[#]', device), share,
                                            kind = 'probe', iif(kind = 'task', task, NULL),
                                            outcome, message, transient, voided
                                     FROM attempts)");
       row.Next();) {
    Attempt& a = ledger.attempts[row.Read<AttemptId>()];
    row.ReadInto(a.agent, a.instance, a.devices, a.share, a.is_probe, a.task, a.outcome, a.message, a.is_transient,
                 a.is_voided);
  }
  for (store::Rows row = db.Query(R"(SELECT t.id, t.job, t.model, t.outcome, t.verdict, a.lease,
                                            r.state IN ('queued', 'running')
                                     FROM tasks t JOIN stages s ON s.id = t.stage JOIN runs r ON r.id = s.run
                                     LEFT JOIN attempts a ON a.id = t.attempt)");
       row.Next();) {
    Task& t = ledger.tasks[row.Read<TaskId>()];
    row.ReadInto(t.job, t.model, t.outcome, t.verdict, t.attempt, t.is_run_open);
  }
  for (store::Rows row = db.Query("SELECT id, state FROM jobs WHERE finished_at IS NOT NULL"); row.Next();) {
    row.ReadInto(ledger.ended_jobs[row.Read<JobId>()]);
  }
  for (store::Rows row = db.Query("SELECT agent, device FROM ailing_devices WHERE state = 'quarantined'");
       row.Next();) {
    Place place;
    row.ReadInto(place.first, place.second);
    ledger.quarantined.insert(place);
  }
  return ledger;
}

bool DoTalliesAgree(store::Database& db) {
  return db
      .Find<bool>(R"(WITH kept AS (SELECT stage, outcome, verdict, tasks FROM tallies WHERE tasks != 0),
                          counted AS (SELECT stage, outcome, verdict, count(*) FROM tasks GROUP BY 1, 2, 3)
                     SELECT NOT EXISTS (SELECT * FROM kept EXCEPT SELECT * FROM counted)
                        AND NOT EXISTS (SELECT * FROM counted EXCEPT SELECT * FROM kept)
                        AND NOT EXISTS (SELECT task, attempt, outcome, verdict FROM history
                                        EXCEPT SELECT id, attempt, outcome, verdict FROM tasks))")
      .value_or(false);
}

}  // namespace harrow::simulation

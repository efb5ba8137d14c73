#include "cli/upkeep_records.h"

#include "cli/json.h"

namespace harrow::cli {

Record RecordOf(const v1::AuditEntry& entry) {
  return Record({{"time", TimeJson(entry.time())},
                 {"actor", entry.actor()},
                 {"action", entry.action()},
                 {"subject", entry.subject()},
                 {"detail", entry.detail()}});
}

Record RecordOf(const v1::CheckIntegrityResponse& findings) {
  return Record({{"jobs", findings.jobs()}, {"blobs", findings.blobs()}, {"problems", TextsJson(findings.problems())}});
}

Record RecordOf(const v1::PoolStatus& status) {
  const v1::Pool& pool = status.pool();
  const auto allocation_json = [](const v1::Allocation& allocation) {
    return Json{{"agent", allocation.agent()},
                {"slurm_job", allocation.slurm_job()},
                {"state", allocation.state()},
                {"detail", allocation.detail()},
                {"submitted_at", TimeJson(allocation.submitted_at())}};
  };
  return Record({{"name", pool.name()},
                 {"partition", pool.partition()},
                 {"max", pool.max_agents()},
                 {"gpus", pool.gpus()},
                 {"gpu_type", pool.gpu_type()},
                 {"cpus", pool.cpus()},
                 {"cpu_slots", pool.cpu_slots()},
                 {"memory_mib", pool.memory_mib()},
                 {"time_limit_seconds", pool.time_limit().seconds()},
                 {"idle_seconds", pool.idle_time().seconds()},
                 {"labels", Sorted(pool.labels())},
                 {"work_dir", pool.work_directory()},
                 {"agent_program", pool.agent_program()},
                 {"sbatch_options", TextsJson(pool.sbatch_options())},
                 {"agent_options", TextsJson(pool.agent_options())},
                 {"allocations", ArrayOf(status.allocations(), allocation_json)},
                 {"failures", status.failures()},
                 {"problem", status.problem()},
                 {"next_try_at", TimeJson(status.next_try_at())}});
}

}  // namespace harrow::cli

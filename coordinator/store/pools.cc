#include "coordinator/store/pools.h"

namespace harrow::store {
namespace {

constexpr const char* kSelectPools =
    "SELECT spec, last_number, failures, problem, is_queue_unreadable, next_try_at FROM pools";

PoolRecord ReadPool(Rows& row) {
  PoolRecord pool;
  row.ReadInto(pool.spec, pool.last_number, pool.failures, pool.problem, pool.is_queue_unreadable, pool.next_try_at);
  return pool;
}

}  // namespace

void PutPool(Database& db, const PoolRecord& pool) {
  db.Execute(R"(REPLACE INTO pools (name, spec, last_number, failures, problem, is_queue_unreadable, next_try_at)
                VALUES (?, ?, ?, ?, ?, ?, ?))",
             pool.spec.name(), pool.spec, pool.last_number, pool.failures, pool.problem, pool.is_queue_unreadable,
             pool.next_try_at);
}

std::vector<PoolRecord> Pools(Database& db) {
  std::vector<PoolRecord> pools;
  for (Rows row = db.Query(std::string(kSelectPools) + " ORDER BY name"); row.Next();) pools.push_back(ReadPool(row));
  return pools;
}

std::optional<PoolRecord> FindPool(Database& db, const std::string& name) {
  Rows row = db.Query(std::string(kSelectPools) + " WHERE name = ?", name);
  return row.Next() ? std::optional(ReadPool(row)) : std::nullopt;
}

bool DeletePool(Database& db, const std::string& name) {
  db.Execute("UPDATE allocations SET is_unwanted = 1 WHERE pool = ?", name);
  return db.Execute("DELETE FROM pools WHERE name = ?", name) > 0;
}

void PutAllocation(Database& db, const AllocationRecord& allocation) {
  const AllocationRecord& a = allocation;
  db.Execute(R"(REPLACE INTO allocations (agent, pool, job_name, slurm_job, state, detail, submitted_at, has_joined,
                                          has_worked, is_unwanted) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
             a.agent, a.pool, a.job_name, a.slurm_job, a.state, a.detail, a.submitted_at, a.has_joined, a.has_worked,
             a.is_unwanted);
}

std::vector<AllocationRecord> Allocations(Database& db) {
  std::vector<AllocationRecord> allocations;
  Rows row = db.Query(R"(SELECT agent, pool, job_name, slurm_job, state, detail, submitted_at, has_joined, has_worked,
                                is_unwanted FROM allocations ORDER BY submitted_at, agent)");
  while (row.Next()) {
    AllocationRecord& a = allocations.emplace_back();
    row.ReadInto(a.agent, a.pool, a.job_name, a.slurm_job, a.state, a.detail, a.submitted_at, a.has_joined,
                 a.has_worked, a.is_unwanted);
  }
  return allocations;
}

void DeleteAllocation(Database& db, const std::string& agent) {
  db.Execute("DELETE FROM allocations WHERE agent = ?", agent);
}

}  // namespace harrow::store

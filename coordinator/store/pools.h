#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/store/sql/database.h"
#include "harrow/v1/pool.pb.h"

namespace harrow::store {

struct PoolRecord {
  v1::Pool spec;
  int64_t last_number = 0;
  // Since one of its agents last got to work.
  uint32_t failures = 0;
  std::string problem;
  // Such a problem ends when the queue can be read again.
  bool is_queue_unreadable = false;
  std::optional<absl::Time> next_try_at;

  bool IsBackingOff(absl::Time now) const { return next_try_at && now < *next_try_at; }
};

struct AllocationRecord {
  std::string agent;
  std::string pool;
  std::string job_name;
  // As in v1::Allocation.
  std::string slurm_job;
  std::string state;
  std::string detail;
  absl::Time submitted_at;
  bool has_joined = false;
  bool has_worked = false;
  // It is to be cancelled.
  bool is_unwanted = false;

  bool operator==(const AllocationRecord&) const = default;
};

void PutPool(Database& db, const PoolRecord& pool);
// By name.
std::vector<PoolRecord> Pools(Database& db);
std::optional<PoolRecord> FindPool(Database& db, const std::string& name);
// Marks its allocations as unwanted. Returns whether there was one.
bool DeletePool(Database& db, const std::string& name);

void PutAllocation(Database& db, const AllocationRecord& allocation);
// Oldest first.
std::vector<AllocationRecord> Allocations(Database& db);
void DeleteAllocation(Database& db, const std::string& agent);

}  // namespace harrow::store

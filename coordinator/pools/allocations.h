#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/names.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/engine/transaction.h"

// Decides when a pool gets another Slurm job, and when one goes. It calls nothing of Slurm's: the PoolDriver does, and
// says here how each call went.
namespace harrow::pools {

// A job in Slurm's queue.
struct SlurmJob {
  std::string slurm_job;
  std::string state;
  std::string detail;
  bool has_ended = false;
};
// By job name.
using SlurmQueue = std::map<std::string, SlurmJob>;

// Slurm's word for a job that has no node yet.
inline constexpr const char* kPending = "PENDING";

struct Order {
  v1::Pool pool;
  std::string agent;
  std::string job_name;
  std::string join_token;
};

// Forgets the agents whose jobs have ended or are gone, so that their tasks move at once. Returns the jobs to cancel.
Names ReconcileAllocations(engine::Transaction& tx, const SlurmQueue& queue);
// In its place, if the queue could not be read.
void FailReconciliation(engine::Transaction& tx, const std::string& problem);

// Records one more allocation for each pool that should grow. Each order must be answered with one of the two below.
std::vector<Order> OrderAllocations(engine::Transaction& tx, const auth::Identity& identity);
void ConfirmOrder(engine::Transaction& tx, const Order& order, const std::string& slurm_job);
void FailOrder(engine::Transaction& tx, const Order& order, const std::string& problem);

}  // namespace harrow::pools

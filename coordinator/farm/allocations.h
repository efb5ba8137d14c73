#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/names.h"
#include "coordinator/farm/access.h"

// Decides when a pool gets another Slurm job, and when one goes. It calls nothing of Slurm's: pools/ does, from one
// thread, and says here how each call went.
namespace harrow::farm {

// A job in Slurm's queue.
struct Sighting {
  std::string slurm_job;
  std::string state;
  std::string detail;
  bool has_ended = false;
};
// By job name.
using Sightings = std::map<std::string, Sighting>;

// Slurm's word for a job that has no node yet.
inline constexpr const char* kPending = "PENDING";

struct Order {
  v1::Pool pool;
  std::string agent;
  std::string job_name;
  std::string join_token;
};

bool HasAllocations(Farm& farm);

// Forgets the agents whose jobs have ended or are gone, so that their tasks move at once. Returns the jobs to cancel.
Names ReconcileAllocations(Farm& farm, const Sightings& sightings);
// In its place, if the queue could not be read.
void FailReconciliation(Farm& farm, const std::string& problem);

// Records one more allocation for each pool that should grow. Each order must be answered with one of the two below.
std::vector<Order> OrderAllocations(Farm& farm, const Identity& identity);
void ConfirmOrder(Farm& farm, const Order& order, const std::string& slurm_job);
void FailOrder(Farm& farm, const Order& order, const std::string& problem);

}  // namespace harrow::farm

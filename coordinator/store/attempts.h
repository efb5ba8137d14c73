#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/storage/v1/plan.pb.h"
#include "harrow/v1/agent.pb.h"

// Attempts are only appended: each is inserted when it starts, and finished once.
namespace harrow::store {

struct AttemptRecord {
  int64_t row = 0;
  AttemptId id;
  // Both 0 for a probe that concerns no job.
  JobId job = 0;
  StageId stage = 0;
  v1::AttemptKind kind = v1::ATTEMPT_KIND_TASK;
  // Absent for a prepare, and for a probe with the agent's own command.
  std::optional<TaskId> task;
  uint32_t number = 0;
  std::string agent;
  std::string instance;
  std::string device;
  absl::Time started_at;
  // Unspecified while it runs.
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  bool transient = false;
  bool is_lost = false;
  bool is_withdrawn = false;
  bool is_voided = false;
  std::string message;
  // When it ended, if that was with exit code 75.
  std::optional<absl::Time> asked_to_try_again_at;
  // If it runs or prepares an old side: the stage whose code that is, and the task that it is compared with.
  StageId old_side = 0;
  std::optional<TaskId> paired_task;
  // It had the device right after the last turn of that task, or of its own.
  bool follows = false;
  // Its devices besides `device`.
  Names peers;
  // What it holds of its card, if others may join it there.
  std::optional<v1::Resources> share;
  std::optional<v1::Footprint> footprint;
  // If it is made of the attempts of batches. It then names the device of one of them.
  Names batches;
  // If it runs only these.
  Names chosen_cases;

  bool IsStep() const {
    return kind == v1::ATTEMPT_KIND_RESOLVE || kind == v1::ATTEMPT_KIND_DISCOVER || kind == v1::ATTEMPT_KIND_BATCH;
  }
  bool WasShared() const { return footprint && footprint->was_shared(); }
  // "agent/device", with any peers after plus signs.
  std::string Where() const;
  StageId StageOfCode() const { return old_side == 0 ? stage : old_side; }
  bool IsOpen() const { return outcome == v1::OUTCOME_UNSPECIFIED; }
};

// What is stored with an attempt for those who read about it later.
struct AttemptContext {
  std::string reason;
  std::string environment;
  Values labels;
  v1::Device device;
  storage::v1::Devices peers;

  // What history is kept apart by, such as "2 x NVIDIA H100".
  std::string CardModel() const {
    return peers.all().empty() ? device.name() : std::to_string(peers.all_size() + 1) + " x " + device.name();
  }
};

// Returns its row. An imported attempt has no agent.
int64_t InsertAttempt(Database& db, const AttemptRecord& attempt, const AttemptContext& context);

// Stores the report, and the record's `is_withdrawn`. Cases beyond those that it accounts for are dropped.
void FinishAttempt(Database& db, const AttemptRecord& attempt, const v1::Report& report, absl::Time now);

void VoidAttempt(Database& db, int64_t attempt);

std::optional<AttemptRecord> FindAttempt(Database& db, const AttemptId& id);

double SecondsOf(Database& db, int64_t attempt);
Values OutputsOfAttempt(Database& db, int64_t attempt);

bool IsImported(Database& db, int64_t attempt);
AttemptContext ContextOf(Database& db, int64_t attempt);
// Oldest first, and without probes.
std::vector<AttemptRecord> AttemptsOf(Database& db, TaskId task);
// Those, and among them the turns of its old sides.
std::vector<AttemptRecord> TurnsOf(Database& db, TaskId task);
// The stages that the job has prepared or run for this one to be compared with.
std::vector<StageId> OldSidesOf(Database& db, JobId job, StageId stage);
std::vector<AttemptRecord> TaskAttemptsOf(Database& db, JobId job);
std::vector<AttemptRecord> PreparesOf(Database& db, JobId job, const std::string& environment);
// Of a task or a prepare.
std::optional<AttemptRecord> LatestAttemptOf(Database& db, JobId job, RunId run);

void RecordVersion(Database& db, JobId job, const std::string& agent, const std::string& component,
                   const std::string& version);
// By package: those that the suite's prepares reported in the job.
std::map<std::string, std::set<std::string>> PackageVersions(Database& db, JobId job, const std::string& suite);
// That of any of the job's agents.
std::optional<std::string> FindVersion(Database& db, JobId job, const std::string& component);

}  // namespace harrow::store

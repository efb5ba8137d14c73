#include "coordinator/query/reproduction.h"

#include "common/base/text.h"
#include "common/model/devices.h"
#include "coordinator/planning/assignment.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

namespace harrow::query {
namespace {

v1::Assignment AsSent(v1::Assignment assignment, const store::AttemptRecord& attempt) {
  assignment.set_attempt_id(attempt.id);
  assignment.add_device_ids(attempt.device);
  for (const std::string& peer : attempt.peers) assignment.add_device_ids(peer);
  assignment.set_job_id(attempt.job);
  assignment.set_number(attempt.number);
  return assignment;
}

}  // namespace

v1::GetReproductionResponse Reproduce(store::Database& db, const AttemptId& id) {
  const std::optional<store::AttemptRecord> attempt = store::FindAttempt(db, id);
  if (!attempt) throw NotFound("there is no attempt {}; ListAttempts gives their ids", Quoted(id));
  const store::JobRecord job = store::LoadJob(db, attempt->job);
  if (job.plan.is_imported()) {
    throw FailedPrecondition("job {} was imported, so its command is not known; choose a job that ran here", job.id);
  }
  const std::optional<planning::StageCode> code = planning::CodeOf(db, attempt->StageOfCode());
  if (!code) throw NotFound("the job whose code this attempt ran has been deleted");
  const plan::SuiteSpec& suite = code->suite;
  const planning::StageSetup& setup = code->setup;

  v1::GetReproductionResponse response;
  response.set_selects_cases(suite.selects() == plan::SuiteSpec::SELECTS_CASES);
  response.set_agent(attempt->agent);
  const store::AttemptContext context = store::ContextOf(db, attempt->row);
  std::vector<v1::Device> devices = {context.device};
  devices.insert(devices.end(), context.peers.all().begin(), context.peers.all().end());
  *response.mutable_device() = Combined(devices);
  *response.mutable_assignment() =
      AsSent(attempt->task ? planning::TaskAssignment(db, suite, setup, *attempt->task, attempt->chosen_cases)
                           : planning::PrepareAssignment(suite, setup),
             *attempt);
  for (const store::AttemptRecord& prepare : store::PreparesOf(db, job.id, setup.environment)) {
    if (prepare.agent != attempt->agent || prepare.row > attempt->row) continue;
    *response.mutable_prepare() = AsSent(planning::PrepareAssignment(suite, setup), prepare);
    // It is repeated on the same devices as the attempt.
    *response.mutable_prepare()->mutable_device_ids() = response.assignment().device_ids();
  }
  return response;
}

}  // namespace harrow::query

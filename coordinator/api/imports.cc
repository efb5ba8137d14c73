#include "coordinator/api/imports.h"

#include <absl/time/clock.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "common/base/digest.h"
#include "common/base/random.h"
#include "common/base/times.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/judging/criteria.h"
#include "coordinator/judging/run_judge.h"
#include "coordinator/judging/task_judge.h"
#include "coordinator/planning/import.h"
#include "coordinator/planning/new_job.h"
#include "coordinator/query/jobs.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/data_directory.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

namespace harrow::api {
namespace {

using AttemptIds = std::map<const planning::ImportedTask*, AttemptId>;

store::AttemptContext ImportContext(const v1::ImportJobRequest& request) {
  store::AttemptContext context = {.reason = "imported", .labels = Sorted(request.labels())};
  Values facts = context.labels;
  context.device.set_name(request.card_model());
  context.device.set_vendor(facts["vendor"]);
  context.device.set_arch(facts["arch"]);
  context.device.set_driver_version(facts["driver_version"]);
  return context;
}

v1::Report ReportOn(const planning::ImportedTask& task) {
  const v1::Case& worst = *std::ranges::min_element(task.cases(), IsWorse, &v1::Case::outcome);
  v1::Report report;
  report.set_outcome(worst.outcome());
  report.set_message(worst.message());
  report.set_seconds(std::isfinite(task.seconds()) ? std::max(0.0, task.seconds()) : 0);
  *report.mutable_cases() = task.cases();
  for (const auto& [path, content] : task.files()) {
    v1::Artifact& artifact = *report.add_artifacts();
    artifact.set_path(path);
    artifact.set_digest(Digest(content));
    artifact.set_size(content.size());
  }
  return report;
}

// Equal for equal imports of one date. Without a date, the same results again are another night's.
std::optional<std::string> ImportIdOf(const v1::ImportJobRequest& request) {
  if (!request.has_date()) return std::nullopt;
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    request.SerializeToCodedStream(&coded);
  }
  return "import " + Digest(bytes);
}

// The files go first, so that nothing in the database refers to one that a crash has lost.
AttemptIds StoreImportedFiles(const store::DataDirectory& data, const v1::ImportJobRequest& request) {
  AttemptIds attempts;
  for (const planning::ImportedTask& task : request.tasks()) {
    const AttemptId& attempt = attempts[&task] = RandomHex(kAttemptIdDigits);
    if (!task.log().empty()) data.logs().Append(attempt, 0, task.log(), true);
    for (const auto& [path, content] : task.files()) data.blobs().Put(content);
  }
  return attempts;
}

// Gives each task of the stored job one attempt, and ends the job, all as of its date.
void RecordResults(store::Database& db, store::JobRecord& job, const planning::TasksBySuite& suites,
                   const AttemptIds& attempts, const store::AttemptContext& context) {
  const absl::Time date = job.submitted_at;
  int position = 0;
  for (const auto& [suite, tasks] : suites) {
    const StageId stage = job.runs[0].stages[position];
    const judging::Criteria criteria = judging::CriteriaOf(db, job, 0, position++);
    const std::vector<store::UnstartedTask> stored = store::UnstartedTasks(db, stage);
    for (size_t i = 0; i < tasks.size(); ++i) {
      store::AttemptRecord attempt = {.id = attempts.at(tasks[i]),
                                      .job = job.id,
                                      .stage = stage,
                                      .task = stored[i].id,
                                      .number = 1,
                                      .started_at = date};
      attempt.row = store::InsertAttempt(db, attempt, context);
      store::FinishAttempt(db, attempt, ReportOn(*tasks[i]), date);
      judging::TaskJudge(db, criteria, stored[i].id).Conclude();
    }
  }
  judging::ConcludeRun(db, job, 0, "");
  store::FinishJob(db, job.id, job.runs[0].state, job.runs[0].reason, date);
}

}  // namespace

v1::ImportJobResponse ImportJob(const Call& call, const v1::ImportJobRequest& request) {
  const planning::TasksBySuite suites = planning::CheckedTasks(request);
  if (request.has_date() && FromProto(request.date()) > absl::Now() + absl::Hours(24)) {
    throw InvalidInput("the date is in the future; give the day on which the results were made");
  }
  planning::NewJob job = call.data.Read([&](store::Database& db) { return planning::PlanImport(db, request, suites); });
  call.data.reserve().CheckRoomFor(request.ByteSizeLong());
  const auto attempts = StoreImportedFiles(call.data, request);
  store::JobRecord& record = job.record;
  record.submitted_by = call.caller.name;
  record.submitter_role = call.caller.role;
  record.request_id = ImportIdOf(request);

  call.Write([&](engine::Transaction& tx) {
    if (const auto earlier = record.request_id ? store::FindJobByRequest(tx.db, *record.request_id) : std::nullopt) {
      for (const auto& [task, attempt] : attempts) fs::remove(call.data.logs().PathOf(attempt));
      record.id = *earlier;
      job.warnings = {fmt::format("job {} already has these results, so nothing was stored", record.id)};
      return;
    }
    record.submitted_at = request.has_date() ? std::min(FromProto(request.date()), tx.now) : tx.now;
    planning::StoreJob(tx.db, job, tx.now);
    call.audit.subject = JobSubject(record.id);
    RecordResults(tx.db, record, suites, attempts, ImportContext(request));
  });

  v1::ImportJobResponse response;
  *response.mutable_job() =
      call.data.Read([&](store::Database& db) { return query::DescribeJob(db, store::LoadJob(db, record.id)); });
  response.mutable_warnings()->Add(job.warnings.begin(), job.warnings.end());
  return response;
}

}  // namespace harrow::api

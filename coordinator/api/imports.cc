#include "coordinator/api/imports.h"

#include <absl/time/clock.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <cmath>

#include "common/base/digest.h"
#include "common/base/random.h"
#include "common/base/times.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/judging/absences.h"
#include "coordinator/judging/criteria.h"
#include "coordinator/judging/run_judge.h"
#include "coordinator/judging/task_judge.h"
#include "coordinator/planning/baseline.h"
#include "coordinator/planning/import.h"
#include "coordinator/planning/new_job.h"
#include "coordinator/query/jobs.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/data_directory.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

namespace harrow::api {
namespace {

// One step takes about a tenth of a second, which is how long others' writes wait.
constexpr int kTasksPerStep = 1000;
constexpr int kCasesPerStep = 20'000;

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
  report.set_first_case(task.cases_size());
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

// A task of the import, on its way into the database.
struct ImportedAttempt {
  const planning::ImportedTask* task = nullptr;
  const store::TaskSpec* spec = nullptr;
  int stage = 0;
  store::AttemptRecord record;
  int stored_cases = 0;
};

// Stores a job in many short transactions. Until the last, it is no baseline, and it can be discarded.
class Importer {
 public:
  Importer(const Call& call, const v1::ImportJobRequest& request, const planning::TasksBySuite& suites,
           planning::NewJob& job)
      : call_(call), request_(request), context_(ImportContext(request)), job_(job) {
    int stage = 0;
    Names ids;
    for (const auto& [suite, tasks] : suites) {
      for (size_t i = 0; i < tasks.size(); ++i) {
        attempts_.push_back({tasks[i], &job.tasks[stage][i], stage, {.number = 1}});
        ids.push_back(RandomHex(kAttemptIdDigits));
      }
      ++stage;
    }
    // A step then writes a few pages of their index, and not one for each attempt.
    std::ranges::sort(ids);
    for (size_t i = 0; i < ids.size(); ++i) attempts_[i].record.id = std::move(ids[i]);
  }

  // Returns the job that has the results, which is another if the same import got there first.
  JobId Store(const std::optional<std::string>& request_id) try {
    // The files go first, so that nothing in the database refers to one that a crash has lost.
    for (const ImportedAttempt& attempt : attempts_) StoreFiles(attempt);
    call_.data.Read([&](store::Database& db) { ChooseExpectations(db); });
    job_id_ = call_.WriteStep([&](engine::Transaction& tx) { return Begin(tx); });
    call_.data.Read([&](store::Database& db) { LoadCriteria(db); });
    while (next_ < attempts_.size()) {
      if (const ImportedAttempt* large = call_.WriteStep([&](engine::Transaction& tx) { return StoreSome(tx.db); })) {
        JudgeAside(*large);
      }
    }
    JudgeRunAside();
    const JobId stored = call_.Write([&](engine::Transaction& tx) { return Finish(tx.db, request_id); });
    if (stored != job_id_) Discard();
    return stored;
  } catch (const std::exception&) {
    Discard();
    throw;
  }

 private:
  void StoreFiles(const ImportedAttempt& attempt) const {
    if (!attempt.task->log().empty()) call_.data.logs().Append(attempt.record.id, 0, attempt.task->log(), true);
    for (const auto& [path, content] : attempt.task->files()) call_.data.blobs().Put(content);
  }

  // There can be one for each task.
  void ChooseExpectations(store::Database& db) {
    for (int stage = 0; stage < std::ssize(job_.tasks); ++stage) {
      job_.expectations[stage] = planning::ExpectationsToPin(db, job_.record, 0, stage, job_.tasks[stage], absl::Now());
    }
  }

  JobId Begin(engine::Transaction& tx) {
    store::JobRecord& record = job_.record;
    record.submitted_at = request_.has_date() ? std::min(FromProto(request_.date()), tx.now) : tx.now;
    planning::StoreJobWithoutTasks(tx.db, job_, tx.now);
    store::BeginImport(tx.db, record);
    return record.id;
  }

  void LoadCriteria(store::Database& db) {
    for (int stage = 0; stage < std::ssize(job_.tasks); ++stage) {
      criteria_.push_back(judging::CriteriaOf(db, job_.record, 0, stage));
    }
  }

  // Gives each task one attempt, as of the job's date. Returns a task that is too large to judge in a step, if it has
  // come to one.
  const ImportedAttempt* StoreSome(store::Database& db) {
    const store::JobRecord& job = job_.record;
    int cases_left = kCasesPerStep;
    for (const size_t end = std::min(next_ + kTasksPerStep, attempts_.size()); next_ < end; ++next_) {
      auto& [task, spec, stage, attempt, stored_cases] = attempts_[next_];
      if (!attempt.task) {
        attempt.job = job.id;
        attempt.stage = job.runs[0].stages[stage];
        attempt.task = store::InsertTask(db, job.id, attempt.stage, *spec);
        attempt.started_at = job.submitted_at;
        attempt.row = store::InsertAttempt(db, attempt, context_);
      }
      for (; stored_cases < task->cases_size() && cases_left > 0; ++stored_cases, --cases_left) {
        store::PutCase(db, attempt.row, stored_cases, task->cases(stored_cases));
      }
      if (cases_left == 0) break;
      store::FinishAttempt(db, attempt, ReportOn(*task), job.submitted_at);
      if (stored_cases > kCasesPerStep) return &attempts_[next_++];
      judging::TaskJudge(db, criteria_[stage], *attempt.task).Conclude();
    }
    return nullptr;
  }

  // On this thread, so that the engine's only stores the verdicts.
  void JudgeAside(const ImportedAttempt& attempt) const {
    const judging::Criteria& criteria = criteria_[attempt.stage];
    const judging::Conclusion conclusion = call_.data.Read([&](store::Database& db) {
      return judging::TaskJudge(db, criteria, attempt.record.task.value_or(0)).Decide();
    });
    call_.WriteStep([&](engine::Transaction& tx) { judging::StoreConclusion(tx.db, criteria, conclusion); });
  }

  // It reads every task several times.
  void JudgeRunAside() {
    store::JobRecord& job = job_.record;
    call_.WriteStep([&](engine::Transaction& tx) { judging::FindMovedCases(tx.db, job.runs[0].id); });
    job.runs[0] = call_.data.Read([&](store::Database& db) { return judging::JudgeRun(db, job, 0, ""); });
  }

  JobId Finish(store::Database& db, const std::optional<std::string>& request_id) {
    store::JobRecord& job = job_.record;
    const JobId stored = (request_id ? store::FindJobByRequest(db, *request_id) : std::nullopt).value_or(job.id);
    call_.audit.subject = JobSubject(stored);
    if (stored != job.id) return stored;
    store::SetRequestId(db, job.id, request_id);
    store::UpdateRun(db, job.runs[0]);
    store::FinishJob(db, job.id, job.runs[0].state, job.runs[0].reason, job.submitted_at);
    return stored;
  }

  // If the engine cannot write now either, its next start does this.
  void Discard() const {
    for (const ImportedAttempt& attempt : attempts_) {
      if (!attempt.task->log().empty()) fs::remove(call_.data.logs().PathOf(attempt.record.id));
    }
    const auto discard_some = [&](engine::Transaction& tx) { return store::DeleteJob(tx.db, job_id_, kTasksPerStep); };
    for (bool is_gone = job_id_ == 0; !is_gone;) is_gone = call_.WriteStep(discard_some);
  }

  const Call& call_;
  const v1::ImportJobRequest& request_;
  const store::AttemptContext context_;
  planning::NewJob& job_;
  // 0 until the job is committed.
  JobId job_id_ = 0;
  std::vector<judging::Criteria> criteria_;
  std::vector<ImportedAttempt> attempts_;
  size_t next_ = 0;
};

}  // namespace

v1::ImportJobResponse ImportJob(const Call& call, const v1::ImportJobRequest& request) {
  const planning::TasksBySuite suites = planning::CheckedTasks(request);
  if (request.has_date() && FromProto(request.date()) > absl::Now() + absl::Hours(24)) {
    throw InvalidInput("the date is in the future; give the day on which the results were made");
  }
  planning::NewJob job = call.data.Read([&](store::Database& db) { return planning::PlanImport(db, request, suites); });
  job.record.submitted_by = call.caller.name;
  job.record.submitter_role = call.caller.role;

  const std::optional<std::string> request_id = ImportIdOf(request);
  std::optional<JobId> id;
  if (request_id) id = call.data.Read([&](store::Database& db) { return store::FindJobByRequest(db, *request_id); });
  if (!id) {
    call.data.reserve().CheckRoomFor(request.ByteSizeLong());
    id = Importer(call, request, suites, job).Store(request_id);
  }
  if (id != job.record.id) job.warnings = {fmt::format("job {} already has these results, so nothing was stored", *id)};

  v1::ImportJobResponse response;
  *response.mutable_job() =
      call.data.Read([&](store::Database& db) { return query::DescribeJob(db, store::LoadJob(db, *id)); });
  response.mutable_warnings()->Add(job.warnings.begin(), job.warnings.end());
  return response;
}

}  // namespace harrow::api

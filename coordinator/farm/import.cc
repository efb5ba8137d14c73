#include "coordinator/farm/import.h"

#include <absl/strings/str_join.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/paths.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/formats/statuses.h"
#include "common/model/variant.h"
#include "coordinator/farm/jobs.h"
#include "coordinator/farm/judging.h"
#include "coordinator/farm/queries.h"
#include "coordinator/farm/runs.h"
#include "coordinator/store/blobs.h"
#include "coordinator/store/logs.h"
#include "coordinator/store/reserve.h"
#include "coordinator/store/suites.h"

namespace harrow::farm {
namespace {

using ImportedTask = v1::ImportJobRequest::Task;
using TasksBySuite = std::map<std::string, std::vector<const ImportedTask*>>;

void CheckImportedCases(const ImportedTask& task) {
  if (task.cases().empty()) throw InvalidInput("{} has no cases; give it at least one", Quoted(task.model()));
  std::set<std::string_view> names;
  for (const v1::Case& row : task.cases()) {
    const auto is_finite = [](const auto& metric) { return std::isfinite(metric.second); };
    if (Word(row.outcome()).empty() || !std::ranges::all_of(row.metrics(), is_finite)) {
      throw InvalidInput("a case of {} has no known outcome, or a metric that is no number", Quoted(task.model()));
    }
    if (!names.insert(row.name()).second) {
      throw InvalidInput("{} has the case {} twice; keep one", Quoted(task.model()), Quoted(row.name()));
    }
  }
}

void CheckImportedTask(const ImportedTask& task) {
  CheckName("a suite", task.suite());
  CheckModelName(task.model());
  if (!task.list().empty()) CheckName("a list", task.list());
  for (const auto& [axis, value] : task.variant()) {
    CheckVariableName("an axis", axis);
    CheckAxisValue(value);
  }
  for (const auto& [path, content] : task.files()) {
    if (!IsContainedPath(path)) throw InvalidInput("the file {} would leave its folder", Quoted(path));
  }
  CheckImportedCases(task);
}

TasksBySuite CheckedTasks(const v1::ImportJobRequest& request) {
  if (request.tasks().empty()) throw InvalidInput("there are no results to import");
  TasksBySuite suites;
  std::set<Names> seen;
  for (const ImportedTask& task : request.tasks()) {
    CheckImportedTask(task);
    if (!seen.insert({task.suite(), task.model(), FormatVariant(Sorted(task.variant()))}).second) {
      throw InvalidInput("{} is there twice in one variant; import each night by itself", Quoted(task.model()));
    }
    suites[task.suite()].push_back(&task);
  }
  return suites;
}

// Whether a run of the stored suite could have every one of these tasks.
bool LinesUp(const plan::SuiteSpec& stored, const std::vector<const ImportedTask*>& tasks) {
  return std::ranges::all_of(tasks, [&](const ImportedTask* task) {
    return std::ssize(task->variant()) == stored.axes_size() &&
           std::ranges::all_of(stored.axes(), [&](const auto& axis) {
             const auto value = task->variant().find(axis.name());
             return value != task->variant().end() && std::ranges::count(axis.values(), value->second) > 0;
           });
  });
}

void AddImportedStage(store::Database& db, const std::vector<const ImportedTask*>& tasks, v1::ResultFormat format,
                      NewJob& job) {
  auto& specs = job.tasks.emplace_back();
  for (const ImportedTask* task : tasks) {
    specs.push_back({FormatVariant(Sorted(task->variant())), task->model(), task->list()});
  }
  plan::StagePlan& stage = *job.record.plan.mutable_runs(0)->add_stages();
  SummarizeTasks(specs, stage);

  plan::SuiteSpec& suite = *stage.mutable_suite();
  suite.set_name(tasks.front()->suite());
  suite.set_results(format);
  for (const auto& [name, list] : Sorted(stage.matrix())) {
    auto& axis = *suite.add_axes();
    axis.set_name(name);
    *axis.mutable_values() = list.values();
  }
  const std::optional<plan::SuiteSpec> stored = store::FindSpec(db, suite.name());
  const auto metrics = stored ? Sorted(stored->lower_is_better()) : results::UsualMetrics(format);
  suite.mutable_lower_is_better()->insert(metrics.begin(), metrics.end());
  if (stored && !LinesUp(*stored, tasks)) {
    Names axes;
    for (const auto& axis : stored->axes()) axes.push_back(axis.name() + '=' + absl::StrJoin(axis.values(), "|"));
    job.warnings.push_back(fmt::format("these results are no history for runs of suite {}, whose variants have {}",
                                       suite.name(), axes.empty() ? "no axes" : absl::StrJoin(axes, " and ")));
  }
}

NewJob PlanImport(store::Database& db, const v1::ImportJobRequest& request, const TasksBySuite& suites) {
  if (request.gate() == v1::GATE_BASELINE) {
    throw InvalidInput("an import has no baseline; use `harrow compare` afterwards");
  }
  NewJob job;
  plan::JobPlan& plan = job.record.plan;
  plan.add_runs()->set_id(absl::StrJoin(KeysOf(suites), "+"));
  plan.mutable_runs(0)->set_gate(Word(request.gate()).empty() ? v1::GATE_NONE : request.gate());
  plan.set_name(request.name().empty() ? plan.runs(0).id() : request.name());
  CheckJobName(plan.name());
  plan.set_is_imported(true);
  *plan.mutable_params() = request.params();
  job.record.runs.push_back({.arch = Sorted(request.labels())["arch"]});
  for (const auto& [name, tasks] : suites) AddImportedStage(db, tasks, request.format(), job);
  return job;
}

store::AttemptContext ImportContext(const v1::ImportJobRequest& request) {
  store::AttemptContext context = {.reason = "imported", .labels = Sorted(request.labels())};
  Values facts = context.labels;
  context.device.set_name(request.card_model());
  context.device.set_vendor(facts["vendor"]);
  context.device.set_arch(facts["arch"]);
  context.device.set_driver_version(facts["driver_version"]);
  return context;
}

v1::Report ReportOn(const ImportedTask& task) {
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
std::map<const ImportedTask*, AttemptId> StoreImportedFiles(Farm& farm, const v1::ImportJobRequest& request) {
  std::map<const ImportedTask*, AttemptId> attempts;
  for (const ImportedTask& task : request.tasks()) {
    const AttemptId& attempt = attempts[&task] = RandomHex(kAttemptIdDigits);
    if (!task.log().empty()) farm.logs().Append(attempt, 0, task.log(), true);
    for (const auto& [path, content] : task.files()) farm.blobs().Put(content);
  }
  return attempts;
}

}  // namespace

v1::ImportJobResponse ImportJob(const Call& call, const v1::ImportJobRequest& request) {
  const TasksBySuite suites = CheckedTasks(request);
  if (request.has_date() && FromProto(request.date()) > absl::Now() + absl::Hours(24)) {
    throw InvalidInput("the date is in the future; give the day on which the results were made");
  }
  NewJob job = call.farm.Read([&](store::Database& db) { return PlanImport(db, request, suites); });
  call.farm.reserve().CheckRoomFor(request.ByteSizeLong());
  const auto attempts = StoreImportedFiles(call.farm, request);
  const store::AttemptContext context = ImportContext(request);
  store::JobRecord& record = job.record;
  record.submitted_by = call.caller.name;
  record.submitter_role = call.caller.role;
  record.request_id = ImportIdOf(request);

  call.farm.Write([&](Live& live) {
    if (const auto earlier = record.request_id ? store::FindJobByRequest(live.db, *record.request_id) : std::nullopt) {
      for (const auto& [task, attempt] : attempts) fs::remove(call.farm.logs().PathOf(attempt));
      record.id = *earlier;
      job.warnings = {fmt::format("job {} already has these results, so nothing was stored", record.id)};
      return;
    }
    const absl::Time date = request.has_date() ? std::min(FromProto(request.date()), live.now) : live.now;
    record.submitted_at = date;
    StoreJob(live, job);
    call.deed.subject = JobSubject(record.id);
    int position = 0;
    for (const auto& [suite, tasks] : suites) {
      const StageId stage = record.runs[0].stages[position];
      const Standards standards = StandardsOf(live.db, record, 0, position++);
      const std::vector<store::UnstartedTask> stored = store::UnstartedTasks(live.db, stage);
      for (size_t i = 0; i < tasks.size(); ++i) {
        store::AttemptRecord attempt = {.id = attempts.at(tasks[i]),
                                        .job = record.id,
                                        .stage = stage,
                                        .task = stored[i].id,
                                        .number = 1,
                                        .started_at = date};
        attempt.row = store::InsertAttempt(live.db, attempt, context);
        store::FinishAttempt(live.db, attempt, ReportOn(*tasks[i]), date);
        Hearing(live.db, standards, stored[i].id).Conclude();
      }
    }
    FinishRun(live, record, 0, "");
    store::FinishJob(live.db, record.id, record.runs[0].state, record.runs[0].reason, date);
  });

  v1::ImportJobResponse response;
  *response.mutable_job() = JobAsItIsNow(call.farm, record.id);
  response.mutable_warnings()->Add(job.warnings.begin(), job.warnings.end());
  return response;
}

}  // namespace harrow::farm

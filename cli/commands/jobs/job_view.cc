#include "cli/commands/jobs/job_view.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "cli/output/bisection.h"
#include "cli/output/descriptions.h"
#include "cli/output/job_records.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

void PrintField(std::string_view name, const std::string& value) {
  if (!value.empty()) Out().PrintLine(fmt::format("  {:<10} {}", name, Printable(value)));
}

std::string Choices(const google::protobuf::Map<std::string, v1::ValueList>& choices) {
  TextMap joined;
  for (const auto& [name, list] : choices) joined[name] = absl::StrJoin(list.values(), ",");
  return Assignments(joined);
}

void PrintForecast(const v1::Job& job) {
  const v1::Forecast& forecast = job.forecast();
  const uint32_t unestimated = forecast.unestimated_tasks();
  if (forecast.has_finish_at()) {
    PrintField("finish", fmt::format("{}, {}", TimeToGo(job), LocalTime(forecast.finish_at())));
  } else {
    PrintField("finish", unestimated > 0 || job.is_provisional() ? "not known yet"
                                                                 : "not known until a device can take its work");
  }
  Names parts;
  if (unestimated < job.tasks()) parts.push_back("about " + HumanDuration(absl::Seconds(forecast.card_seconds())));
  if (unestimated > 0) parts.push_back(Count(unestimated, "task") + " with no history");
  PrintField("card time", absl::StrJoin(parts, ", and "));
}

void PrintUsage(const v1::Job& job) {
  const v1::Usage& usage = job.usage();
  const absl::Duration wait = FromProto(job.started_at()) - FromProto(job.submitted_at());
  if (wait >= absl::Seconds(1)) PrintField("waited", HumanDuration(wait) + " for its first device");
  PrintField("card time",
             fmt::format("{} on {}, {:.0f}% busy with this job", HumanDuration(absl::Seconds(usage.card_seconds())),
                         Count(usage.devices(), "device"), 100 * usage.busy()));
  // Shorter than this, the ratio is only rounding.
  if (usage.limit_seconds() < 0.1) return;
  const double seconds = absl::ToDoubleSeconds(FromProto(job.finished_at()) - FromProto(job.started_at()));
  PrintField("limit",
             fmt::format("{} at the least on {}; it took {:.2f} times that",
                         HumanDuration(absl::Seconds(usage.limit_seconds())),
                         usage.devices() == 1 ? "that device" : "those devices", seconds / usage.limit_seconds()));
}

void PrintRuns(const v1::Job& job) {
  Table runs(Out(), {"RUN", "STATE", "ARCH", "GATE", "NEEDS", "TASKS", "RESULTS", "NOTE"});
  for (const v1::Run& run : job.runs()) {
    runs.Add({run.id(), job.id() == 0 ? "" : Word(run.state()), run.arch(), Word(run.gate()),
              absl::StrJoin(run.needs(), ","), std::to_string(run.tasks()), Counts(run.tally()), run.reason()});
  }
  runs.FinishAsParagraph();
  for (const v1::Run& run : job.runs()) {
    Out().PrintLine("\n" + Out().Painted("Run " + run.id(), Colour::kBold));
    PrintField("baseline", run.baseline_job_id() == 0 ? "" : fmt::format("job {}", run.baseline_job_id()));
    const bool has_own_past = run.held_to_job_id() != 0 && run.held_to_job_id() != run.baseline_job_id();
    PrintField("held to", has_own_past ? fmt::format("the cases of job {}", run.held_to_job_id()) : "");
    PrintField("lost",
               run.lost() == 0 ? "" : fmt::format("{}: harrow results {} --lost", Count(run.lost(), "case"), job.id()));
    PrintField("against", run.against().empty() ? "" : "run " + run.against());
    for (const v1::GeomeanVerdict& geomean : run.geomeans()) PrintField("geomean", DescribeGeomean(geomean));
    PrintField("runner", Choices(run.runner()));
    PrintField("image", run.image());
    for (const v1::Run::Suite& suite : run.suites()) {
      PrintField("suite", fmt::format("{} {:.12}: {} in {}", suite.name(), suite.version(),
                                      Count(suite.model_count(), "model"), Count(suite.variant_count(), "variant")));
      if (suite.is_provisional()) {
        PrintField("  list", suite.last_list_job_id() == 0
                                 ? "not discovered yet"
                                 : fmt::format("not discovered yet; these figures go by that of job {}",
                                               suite.last_list_job_id()));
      }
      PrintField("  matrix", Choices(suite.matrix()));
      PrintField("  params", Assignments(suite.params()));
    }
    PrintField("outputs", Assignments(run.outputs()));
  }
}

void PrintDevices(const v1::Job& job) {
  Table hosts(Out(), {"AGENT", "DRIVER", "PACKAGES"});
  for (const v1::Host& host : job.hosts()) {
    hosts.Add({host.agent(), absl::StrJoin(host.driver_versions(), ","), Assignments(host.package_versions())});
  }
  hosts.FinishAsParagraph();
  Table running(Out(), {"DEVICE", "SINCE", "RUNNING"});
  for (const v1::Attempt& attempt : job.running()) {
    running.Add({PlaceOf(attempt), LocalTime(attempt.started_at()), Activity(attempt)});
  }
  running.FinishAsParagraph();
}

}  // namespace

std::string Headline(const v1::Job& job, const Output& output) {
  const std::string reason = ReasonOf(job).empty() ? "" : ": " + Printable(ReasonOf(job));
  if (job.id() == 0) {
    return fmt::format("Job {} would run {}{}", Printable(job.name()), DescribePlan(job), reason);
  }
  const std::string state = Word(job.state());
  std::string line = fmt::format("Job {} ({}) {}{}", job.id(), Printable(job.name()),
                                 job.state() == v1::STATE_PASSED || job.state() == v1::STATE_FAILED ? "" : "is ",
                                 output.Painted(state, ColourOf(state)));
  if (job.has_started_at()) line += (IsFinal(job.state()) ? " after " : " for ") + Elapsed(job);
  return line + reason;
}

void PrintJob(const v1::Job& job, Format format) {
  if (format != Format::kTable) {
    PrintRecord(format == Format::kJson ? DetailedRecordOf(job) : RecordOf(job), format);
  } else {
    Out().PrintLine(Headline(job, Out()));
    if (job.id() != 0) {
      PrintField(job.is_imported() ? "imported" : "submitted",
                 fmt::format("{} by {}", LocalTime(job.submitted_at()), job.submitted_by()));
      PrintField("tasks", fmt::format("{} of {}{} finished  {}", job.tally().finished(),
                                      job.is_provisional() ? "about " : "", job.tasks(), Counts(job.tally())));
    }
    if (job.has_forecast()) PrintForecast(job);
    if (job.has_usage()) PrintUsage(job);
    PrintField("params", Assignments(job.params()));
    PrintField("priority", job.priority() == 0 ? "" : std::to_string(job.priority()));
    PrintField("group", job.concurrency_group());
    PrintField("rerun of", RerunOf(job));
    if (job.has_bisection()) {
      Out().PrintLine("");
      PrintBisection(job);
    }
    PrintRuns(job);
    PrintDevices(job);
  }
}

}  // namespace harrow::cli

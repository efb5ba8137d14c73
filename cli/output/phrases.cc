#include "cli/output/phrases.h"

#include <absl/strings/str_join.h>
#include <absl/time/clock.h>
#include <fmt/core.h>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/variant.h"

namespace harrow::cli {
namespace {

std::string WithVariant(const std::string& model, const TextMap& variant) {
  return Printable(variant.empty() ? model : fmt::format("{} [{}]", model, VariantValues(variant)));
}

}  // namespace

std::string VariantValues(const TextMap& variant) {
  Names values;
  for (const auto& [axis, value] : Sorted(variant)) values.push_back(value);
  return absl::StrJoin(values, ",");
}

std::string Assignments(const TextMap& values) {
  Names assignments;
  for (const auto& [name, value] : Sorted(values)) {
    if (!value.empty()) assignments.push_back(fmt::format("{}={}", name, ShellQuoted(value)));
  }
  return Printable(absl::StrJoin(assignments, " "));
}

std::string Counts(const v1::Tally& tally) {
  Names counts;
  for (const char* outcome : {"pass", "fail", "crash", "timeout", "skip", "error", "not_run"}) {
    if (tally.outcomes().contains(outcome)) {
      counts.push_back(fmt::format("{} {}", tally.outcomes().at(outcome), outcome));
    }
  }
  const std::string outcomes = absl::StrJoin(counts, ", ");
  Names remarks;
  for (const auto& [verdict, word] :
       {std::pair{"known_failure", "known"}, {"fixed", "fixed"}, {"flaky", "flaky"}, {"slower", "slower"}}) {
    if (tally.verdicts().contains(verdict)) remarks.push_back(fmt::format("{} {}", tally.verdicts().at(verdict), word));
  }
  return remarks.empty() ? outcomes : fmt::format("{} ({})", outcomes, absl::StrJoin(remarks, ", "));
}

std::string Subject(const v1::Attempt& attempt) {
  if (attempt.kind() == v1::ATTEMPT_KIND_PREPARE) return "prepare " + attempt.suite();
  std::string model = WithVariant(attempt.model(), attempt.variant());
  if (attempt.kind() != v1::ATTEMPT_KIND_PROBE) return model;
  return model.empty() ? "probe" : "probe with " + model;
}

std::string Subject(const v1::Result& result) {
  return WithVariant(result.case_().empty() ? result.model() : result.model() + " :: " + result.case_(),
                     result.variant());
}

std::string PlaceOf(const v1::Result& result) {
  return result.agent().empty() ? "" : result.agent() + '/' + result.device();
}

std::string Detail(const v1::Result& result) {
  Names parts;
  if (!result.status().empty() && result.status() != "pass") parts.push_back(result.status());
  if (!result.message().empty()) parts.push_back(result.message());
  const std::string account = absl::StrJoin(parts, ": ");
  if (!result.note().empty()) return Printable(parts.empty() ? result.note() : account + " (" + result.note() + ')');
  if (!parts.empty()) return Printable(account);
  for (const auto& [name, value] : Sorted(result.metrics())) parts.push_back(fmt::format("{}={:.4g}", name, value));
  return Printable(absl::StrJoin(parts, " "));
}

std::string LocalTime(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M", FromProto(time), absl::LocalTimeZone());
}

std::string Elapsed(const v1::Job& job) {
  if (!job.has_started_at()) return "";
  const absl::Time end = job.has_finished_at() ? FromProto(job.finished_at()) : absl::Now();
  return HumanDuration(std::max(absl::ZeroDuration(), end - FromProto(job.started_at())));
}

std::string TimeToGo(const v1::Job& job) {
  if (!job.forecast().has_finish_at()) return "";
  const absl::Duration left = FromProto(job.forecast().finish_at()) - absl::Now();
  return "in about " + HumanDuration(std::max(absl::Seconds(1), absl::Ceil(left, absl::Seconds(1))));
}

std::string RerunOf(const v1::Job& job) {
  return job.rerun_of() == 0 ? "" : fmt::format("{}job {}", job.is_partial() ? "part of " : "", job.rerun_of());
}

std::string LogCommand(const v1::Job& job, const v1::Attempt& attempt) {
  const bool is_prepare = attempt.kind() == v1::ATTEMPT_KIND_PREPARE;
  std::string filters = job.runs_size() > 1 ? " --run " + ShellQuoted(attempt.run()) : "";
  for (const v1::Run& run : job.runs()) {
    if (run.id() != attempt.run()) continue;
    if (run.suites_size() > 1) filters += " --suite " + ShellQuoted(attempt.suite());
    for (const v1::Run::Suite& suite : run.suites()) {
      if (suite.name() != attempt.suite() || suite.variant_count() <= 1 || is_prepare) continue;
      filters += " --variant " + ShellQuoted(FormatVariant(Sorted(attempt.variant())));
    }
  }
  if (attempt.number() > 0) filters += fmt::format(" --attempt {}", attempt.number());
  if (is_prepare) return fmt::format("harrow logs {} --prepare{} --agent {}", job.id(), filters, attempt.agent());
  const std::string model = Printable(ShellQuoted(attempt.model()));
  if (attempt.model().starts_with('-')) return fmt::format("harrow logs{} -- {} {}", filters, job.id(), model);
  return fmt::format("harrow logs {} {}{}", job.id(), model, filters);
}

}  // namespace harrow::cli

#include "cli/output/descriptions.h"

#include <absl/strings/str_join.h>
#include <absl/time/clock.h>
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/measurement.h"
#include "common/model/variant.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

std::string WithVariant(const std::string& model, const TextMap& variant) {
  return Printable(variant.empty() ? model : fmt::format("{} [{}]", model, VariantValues(variant)));
}

}  // namespace

std::string VariantValues(const TextMap& variant) {
  const Values sorted = Sorted(variant);
  return absl::StrJoin(std::views::values(sorted), ",");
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

bool IsAboutSuite(v1::AttemptKind kind) { return std::ranges::count(kKindsAboutSuite, kind) > 0; }

std::string Subject(const v1::Attempt& attempt) {
  const char* side = attempt.is_old_side() ? ", old side" : "";
  if (IsAboutSuite(attempt.kind())) return fmt::format("{} {}{}", Word(attempt.kind()), attempt.suite(), side);
  std::string model = WithVariant(attempt.model(), attempt.variant()) + side;
  if (attempt.kind() != v1::ATTEMPT_KIND_PROBE) return model;
  return model.empty() ? "probe" : "probe with " + model;
}

bool AwaitsFirstList(const v1::Job& job) {
  const auto awaits = [](const v1::Run::Suite& suite) {
    return suite.is_provisional() && suite.last_list_job_id() == 0;
  };
  return std::ranges::any_of(job.runs(), [&](const v1::Run& run) { return std::ranges::any_of(run.suites(), awaits); });
}

std::string DescribePlan(const v1::Job& job) {
  std::string tasks = Count(job.tasks(), "task");
  if (!job.is_provisional()) return tasks;
  if (!AwaitsFirstList(job)) return fmt::format("about {}, going by the last list that was discovered", tasks);
  return (job.tasks() == 0 ? "tasks" : tasks + ", and others") + " that are yet to be discovered";
}

std::string Subject(const v1::Result& result) {
  return WithVariant(result.case_().empty() ? result.model() : result.model() + " :: " + result.case_(),
                     result.variant());
}

std::string PlaceOf(const v1::Result& result) {
  return result.agent().empty() ? "" : result.agent() + '/' + absl::StrJoin(DevicesOf(result), "+");
}

std::string PlaceOf(const v1::Attempt& attempt) {
  return attempt.agent().empty() ? "" : attempt.agent() + '/' + absl::StrJoin(DevicesOf(attempt), "+");
}

Names DevicesOf(const v1::Result& result) {
  if (result.device().empty()) return {};
  Names ids = {result.device()};
  ids.insert(ids.end(), result.peer_ids().begin(), result.peer_ids().end());
  return ids;
}

Names DevicesOf(const v1::Attempt& attempt) {
  if (attempt.device().id().empty()) return {};
  Names ids = {attempt.device().id()};
  for (const v1::Device& peer : attempt.peers()) ids.push_back(peer.id());
  return ids;
}

std::string Activity(const v1::Attempt& running) {
  std::string text = Subject(running);
  if (running.has_share()) text += " in " + HumanSize(uint64_t{running.share().card_mib()} << 20);
  if (running.is_overdue()) {
    text += fmt::format(" (overdue: it usually takes {})", HumanDuration(absl::Seconds(running.expected_seconds())));
  }
  return text;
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

std::string DescribeGeomean(const v1::GeomeanVerdict& geomean) {
  return Printable(fmt::format("{} in {}: {}, {}, {}", geomean.metric(),
                               WithVariant(geomean.suite(), geomean.variant()),
                               DescribeEstimate(geomean.estimate(), "model"),
                               geomean.is_paired() ? "by pairs" : "by history", Word(geomean.finding())));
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

std::string ReasonOf(const v1::Job& job) {
  if (!job.is_held_to_nothing()) return job.reason();
  return job.reason() + (job.reason().empty() ? "" : "; ") +
         "held to nothing, since no earlier job says which cases to expect";
}

std::string CommandFor(std::string_view command, const v1::Job& job, const v1::Attempt& attempt) {
  const bool is_about_suite = IsAboutSuite(attempt.kind());
  std::string filters = job.runs_size() > 1 ? " --run " + ShellQuoted(attempt.run()) : "";
  for (const v1::Run& run : job.runs()) {
    if (run.id() != attempt.run()) continue;
    if (run.suites_size() > 1) filters += " --suite " + ShellQuoted(attempt.suite());
    for (const v1::Run::Suite& suite : run.suites()) {
      if (suite.name() != attempt.suite() || suite.variant_count() <= 1 || is_about_suite) continue;
      filters += " --variant " + ShellQuoted(FormatVariant(Sorted(attempt.variant())));
    }
  }
  if (attempt.is_old_side()) filters += " --old-side";
  if (attempt.number() > 0) filters += fmt::format(" --attempt {}", attempt.number());
  if (attempt.kind() == v1::ATTEMPT_KIND_PREPARE) filters += " --agent " + attempt.agent();
  if (is_about_suite) return fmt::format("harrow {} {} --{}{}", command, job.id(), Word(attempt.kind()), filters);
  const std::string model = Printable(ShellQuoted(attempt.model()));
  if (attempt.model().starts_with('-')) return fmt::format("harrow {}{} -- {} {}", command, filters, job.id(), model);
  return fmt::format("harrow {} {} {}{}", command, job.id(), model, filters);
}

v1::Attempt DecidingAttempt(const v1::Result& result) {
  v1::Attempt attempt;
  attempt.set_run(result.run());
  attempt.set_suite(result.suite());
  attempt.set_model(result.model());
  *attempt.mutable_variant() = result.variant();
  return attempt;
}

std::string LogCommand(const v1::Job& job, const v1::Result& result) {
  v1::Attempt attempt = DecidingAttempt(result);
  if (result.verdict() == v1::VERDICT_FLAKY && result.outcome() == v1::OUTCOME_PASS) attempt.set_number(1);
  const auto marks_cases = [&](const v1::Run& run) {
    return std::ranges::any_of(run.suites(),
                               [&](const auto& suite) { return suite.name() == result.suite() && suite.selects(); });
  };
  const bool has_own_output =
      !result.case_().empty() && !result.model().starts_with('-') && std::ranges::any_of(job.runs(), marks_cases);
  return Printable(CommandFor("logs", job, attempt) + (has_own_output ? " --case " + ShellQuoted(result.case_()) : ""));
}

Names StatesOfHook(const v1::Hook& hook) {
  Names words;
  for (const int state : hook.states()) words.push_back(Word(static_cast<v1::State>(state)));
  return words;
}

std::string StateOfHookCall(const v1::HookCall& call) {
  return Word(call.state() == v1::STATE_QUEUED && !call.has_next_try_at() ? v1::STATE_RUNNING : call.state());
}

const v1::Result& EitherResult(const v1::Change& change) {
  return change.has_new_result() ? change.new_result() : change.old_result();
}

}  // namespace harrow::cli

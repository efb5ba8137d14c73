#include "common/model/job_file.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "common/base/files.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/facts.h"
#include "common/model/requirements.h"
#include "common/model/words.h"

namespace harrow {
namespace {

constexpr int kMaxFailures = 1'000'000;
constexpr int kMaxRetries = 100;
constexpr size_t kMaxJobNameLength = 200;
constexpr size_t kMaxParamsBytes = size_t{1} << 20;

void CheckParamsSize(size_t bytes) {
  if (bytes > kMaxParamsBytes) {
    throw InvalidInput("the params take more than {} MiB; hand large things on as files", kMaxParamsBytes >> 20);
  }
}

void CheckChoices(const Yaml& param, const std::string& value) {
  for (const auto& [key, items] : {std::pair{"one_of", Names{value}}, std::pair{"any_of", SplitCommas(value)}}) {
    const Names choices = param[key].Texts();
    const std::set<std::string> allowed(choices.begin(), choices.end());
    for (const std::string& item : items) {
      if (allowed.empty() || item.empty() || allowed.contains(item)) continue;
      param.Fail(UnknownName("value for " + param.key(), item, choices));
    }
  }
}

// Replaces each comma-separated item that `means` has a meaning for. One that means "not set" unsets the whole value.
std::string Interpreted(const std::string& value, const Yaml& means) {
  if (!means.IsSet()) return value;
  Values meanings;
  for (const Yaml& alias : means.Entries()) meanings[alias.key()] = absl::StrJoin(alias.Texts(), ",");
  Names items = SplitCommas(value);
  size_t bytes = 0;
  for (std::string& item : items) {
    if (const auto meaning = meanings.find(item); meaning != meanings.end()) item = meaning->second;
    if (item.empty()) return "";
    means.Blame([&] { CheckParamsSize(bytes += item.size()); });
  }
  return absl::StrJoin(items, ",");
}

Values ParseJobParams(const Yaml& declared, const Values& overrides) {
  Values params = overrides;
  size_t bytes = 0;
  for (const auto& [name, value] : overrides) {
    if (value.find('\0') != std::string::npos) throw InvalidInput("param {} cannot hold a NUL character", Quoted(name));
    CheckParamsSize(bytes += name.size() + value.size());
  }
  for (const Yaml& param : declared.Entries()) {
    param.Blame([&] { CheckVariableName("a param", param.key()); });
    if (param.IsMap()) param.AllowKeys({"default", "one_of", "any_of", "means"});
    const std::string fallback = param.IsMap() ? param["default"].Text() : param.Text();
    // An empty value means "not set", so it leaves the file's value standing.
    std::string& value = params[param.key()];
    bytes -= value.size();
    if (value.empty()) value = fallback;
    if (param.IsMap()) {
      CheckChoices(param, value);
      value = Interpreted(value, param["means"]);
    }
    param.Blame([&] { CheckParamsSize(bytes += value.size()); });
  }
  return params;
}

// They are filled again when the run starts, with the outputs of its needs, and by then it is too late to refuse.
void CheckRunParams(const Yaml& written, const Yaml& filled) {
  constexpr size_t kMaxPlaceholders = 200;
  size_t placeholders = 0;
  for (const Yaml& param : written.Entries()) placeholders += PlaceholdersIn(param.Text()).size();
  if (placeholders > kMaxPlaceholders) {
    written.Fail(fmt::format("a run's params can hold at most {} placeholders", kMaxPlaceholders));
  }
  size_t bytes = 0;
  for (const Yaml& param : filled.Entries()) param.Blame([&] { CheckParamsSize(bytes += param.Text().size()); });
}

plan::LossLimit ParseLossLimit(const Yaml& written) {
  const std::string& text = written.Text();
  plan::LossLimit limit;
  if (uint32_t cases = 0; absl::SimpleAtoi(text, &cases)) limit.set_cases(cases);
  if (const std::optional<double> percent = ParsePercent(text); percent && *percent >= 0 && *percent <= 100) {
    limit.set_percent(*percent);
  }
  if (limit.limit_case() == plan::LossLimit::LIMIT_NOT_SET) {
    written.Fail(fmt::format("max_lost is a count such as 20, or a share from 0% to 100%, not {}", Quoted(text)));
  }
  return limit;
}

RunFile ParseRun(const Yaml& source, const Values& params) {
  if (!source.IsMap()) source.Fail("a run is a map, such as {suite: NAME}");
  if (source["overrides"].IsSet()) source["overrides"].Fail("`overrides` belongs in the suite, and not in a run");
  source.AllowKeys({"id",      "suite",   "needs",   "params",      "matrix",   "list",        "models",
                    "exclude", "runner",  "retries", "gate",        "baseline", "max_lost",    "expect",
                    "image",   "against", "devices", "card_memory", "timeout",  "memory_limit"});
  const Yaml run = source.Filled(params);
  RunFile parsed = {.source = run,
                    .suites = run["suite"].Items(),
                    .needs = run["needs"].Items(),
                    .params = source["params"],
                    .matrix = run["matrix"],
                    .lists = run["list"],
                    .models = run["models"],
                    .exclude = run["exclude"],
                    .runner = run["runner"],
                    .baseline = run["baseline"],
                    .against = run["against"],
                    .expect = run["expect"].Items()};
  parsed.requirements = ParseRequirements(run);
  if (parsed.suites.empty()) run["suite"].Fail("the run has no `suite`; give a stored suite's name, or a ./folder");

  if (const Yaml id = run["id"]; id.IsSet()) {
    id.Blame([&] { CheckName("a run", id.Text()); });
    parsed.plan.set_id(id.Text());
  }
  CheckRunParams(parsed.params, run["params"]);
  for (const Yaml& param : parsed.params.Entries()) (*parsed.plan.mutable_params())[param.key()] = param.Text();
  for (const Yaml& fact : parsed.runner.Entries()) {
    for (const std::string& value : fact.Texts()) {
      (*parsed.plan.mutable_runner()->mutable_facts())[fact.key()].add_values(value);
    }
  }
  for (const Yaml& vendor : parsed.runner["vendor"].Items()) {
    const Names vendors = {"nvidia", "amd", "intel", "cpu"};
    if (std::ranges::count(vendors, vendor.Text()) == 0) vendor.Fail(UnknownName("vendor", vendor.Text(), vendors));
  }
  parsed.plan.set_image(source["image"].Text());
  if (const Yaml image = run["image"]; image.IsSet()) {
    // An output may yet fill in what is missing.
    if (parsed.needs.empty() || image.Text() == parsed.plan.image()) image.Blame([&] { CheckImageName(image.Text()); });
    WantContainers(*parsed.plan.mutable_runner()->mutable_facts());
  }
  const Yaml retries = run["retries"];
  parsed.plan.set_retries(retries.IsSet() ? retries.Integer(0, kMaxRetries) : 1);
  const Yaml gate = run["gate"];
  parsed.plan.set_gate(gate.IsSet() ? gate.Blame([&] { return ParseWord<v1::Gate>(gate.Text()); }) : v1::GATE_EXPECTED);
  if (const Yaml limit = run["max_lost"]; limit.IsSet()) *parsed.plan.mutable_max_lost() = ParseLossLimit(limit);
  return parsed;
}

}  // namespace

JobFile ParseJobFile(std::string_view text, const std::string& file_name, const Values& overrides) {
  const Yaml file = Yaml::Parse(text, file_name);
  if (file["command"].IsSet() && !file["runs"].IsSet()) {
    file.Fail("this is a suite, not a job; run its folder with --suite");
  }
  file.AllowKeys({"name", "params", "concurrency", "priority", "timeout", "max_failures", "bisect", "runs"});

  JobFile job;
  const Values params = ParseJobParams(file["params"], overrides);
  job.plan.mutable_params()->insert(params.begin(), params.end());
  Names referenced = PlaceholdersIn(DecodeText(text));
  std::ranges::sort(referenced);
  for (const auto& [name, value] : overrides) {
    if (!value.empty()) job.overridden_params.push_back(name);
  }
  job.declared_params = file["params"];
  for (const auto& [name, value] : params) {
    if (!std::ranges::binary_search(referenced, name)) job.unreferenced_params.push_back(name);
  }

  if (const Yaml name = file["name"].Filled(params); name.IsSet()) {
    name.Blame([&] { CheckJobName(name.Text()); });
    job.plan.set_name(name.Text());
  }
  const Yaml concurrency = file["concurrency"].Filled(params);
  concurrency.AllowKeys({"group", "cancel_in_progress"});
  job.plan.set_concurrency_group(concurrency["group"].Text());
  job.plan.set_cancel_in_progress(concurrency["cancel_in_progress"].Boolean());
  if (const Yaml priority = file["priority"].Filled(params); priority.IsSet()) {
    job.plan.set_priority(priority.Integer(-kMaxPriority, kMaxPriority));
  }
  if (const Yaml timeout = file["timeout"].Filled(params); timeout.IsSet()) {
    *job.plan.mutable_timeout() = ToProto(timeout.Duration());
  }
  if (const Yaml limit = file["max_failures"].Filled(params); limit.IsSet()) {
    job.plan.set_max_failures(limit.Integer(1, kMaxFailures));
  }
  const Yaml bisect = file["bisect"].Filled(params);
  if (bisect.IsSet() && !bisect.IsMap()) bisect.Fail("`bisect` needs a budget of card time, as in {budget: 8h}");
  bisect.AllowKeys({"budget"});
  if (bisect["budget"].IsSet()) *job.plan.mutable_bisection_budget() = ToProto(bisect["budget"].Duration());

  // All at once, so that what placeholders expand to is bounded for the file and not only for each run.
  file["runs"].Filled(params);
  for (const Yaml& run : file["runs"].Items()) job.runs.push_back(ParseRun(run, params));
  if (job.runs.empty()) file["runs"].Fail("the job has no `runs`; add one, such as runs: [{suite: NAME}]");
  return job;
}

bool IsFolderReference(std::string_view suite) {
  return suite == "." || suite == ".." || suite.find('/') != std::string_view::npos;
}

void CheckJobName(const std::string& name) {
  if (name == "last" || name.find_first_not_of("0123456789") == std::string::npos ||
      name.find('~') != std::string::npos) {
    throw InvalidInput("{} cannot name a job: a number, `last` and ~ refer to jobs; try a prefix such as run-",
                       Quoted(name));
  }
  if (name.size() > kMaxJobNameLength || Printable(name) != name) {
    throw InvalidInput("{} cannot name a job: use one line of at most {} bytes", Quoted(name), kMaxJobNameLength);
  }
}

}  // namespace harrow

// The files that users write.

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "cli/commands/bisect/value_list.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/formats/csv.h"
#include "common/formats/expectation_file.h"
#include "common/model/job_file.h"
#include "common/model/model_list.h"
#include "common/model/suite_folder.h"
#include "common/model/task_command.h"
#include "tests/fuzz/stand_ins.h"
#include "tests/fuzz/target.h"

namespace harrow::fuzz {
namespace {

std::string AsCsv(const std::vector<CsvRow>& rows) {
  std::string text;
  for (const CsvRow& row : rows) {
    for (const std::string& cell : row.cells) text += '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + "\",";
    text.back() = '\n';
  }
  return text;
}

std::string ReadCsv(std::string_view bytes) {
  std::string text = AsCsv(ParseCsv(DecodeText(bytes), ','));
  RequireText(text);
  RequireAccepted([&] { Require(AsCsv(ParseCsv(text, ',')) == text, "round trip"); });
  return text;
}

std::string QuotedForYaml(const std::string& text) {
  RequireText(text);
  std::string quoted;
  for (const char c : text) {
    Require(c != '\0', "no text holds a NUL");
    const bool is_plain = static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
    quoted += is_plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return '"' + absl::StrReplaceAll(quoted, {{"\uFEFF", "\\uFEFF"}}) + '"';
}

std::string AsFlowYaml(const Yaml& value) {
  if (value.IsText()) return QuotedForYaml(value.Text());
  Names parts;
  for (const Yaml& child : value.IsMap() ? value.Entries() : value.Arguments()) {
    parts.push_back((value.IsMap() ? "? " + QuotedForYaml(child.key()) + " : " : "") + AsFlowYaml(child));
  }
  return value.IsMap() ? "{" + absl::StrJoin(parts, ", ") + "}" : "[" + absl::StrJoin(parts, ", ") + "]";
}

std::string ReadYaml(std::string_view bytes) {
  std::string text = AsFlowYaml(Yaml::Parse(bytes, "a.yaml"));
  // Written out, a file's aliases can take it past the limits.
  if (text.size() < 100'000 && text.starts_with('{')) {
    RequireAccepted([&] { Require(AsFlowYaml(Yaml::Parse(text, "b.yaml")) == text, "round trip"); });
  }
  return text;
}

std::string ReadJob(std::string_view bytes) {
  const JobFile job = ParseJobFile(bytes, "job.yaml", {{"pr", "3087"}});
  Require(!job.runs.empty(), "a job has a run");
  std::string text = Sendable(job.plan);
  for (const RunFile& run : job.runs) {
    Require(!run.suites.empty() && run.plan.gate() != v1::GATE_UNSPECIFIED, "a run has a suite and a gate");
    text += Sendable(run.plan) + AsFlowYaml(run.source);
  }
  return text;
}

v1::SuiteFolder FolderAround(std::string_view suite_file) {
  v1::SuiteFolder folder;
  const Values files = {
      {"suite.yaml", std::string(suite_file)}, {"run.sh", "#!/bin/sh\n"}, {"lists/all.txt", "a\nb\n"}};
  for (const auto& [path, content] : files) {
    auto& file = *folder.add_files();
    file.set_path(path);
    file.set_content(content);
    file.set_executable(path == "run.sh");
  }
  return folder;
}

std::string ReadSuite(std::string_view bytes) {
  const Suite suite = ParseSuite(FolderAround(bytes));
  Require(IsContainedPath(suite.spec.name()) && !suite.spec.command().empty(), "a suite has a name and a command");
  Require(std::ranges::all_of(suite.spec.artifacts(), IsContainedPath),
          "artifacts stay inside the attempt's directory");
  std::string text = Sendable(suite.spec);
  for (const auto& [name, models] : suite.lists) {
    RequireAccepted([&listed = models] { std::ranges::for_each(listed, CheckModelName); });
    text += name + absl::StrJoin(models, "\n");
  }
  return text;
}

std::string ReadSuiteBlob(std::string_view bytes) {
  v1::SuiteFolder folder;
  if (!folder.ParseFromString(std::string(bytes))) throw InvalidInput("not a folder");
  std::string blob = PackSuiteFolder(folder);
  std::reverse(folder.mutable_files()->pointer_begin(), folder.mutable_files()->pointer_end());
  const Scratch scratch;
  // Before anything is written.
  for (const auto& file : folder.files()) {
    const std::string path = (scratch.path() / file.path()).lexically_normal();
    Require(path.starts_with(scratch.path().string() + '/'), "a suite's files stay inside its folder");
  }
  RequireAccepted([&] {
    Require(PackSuiteFolder(folder) == blob, "the order of the files does not change the version");
    UnpackSuiteFolder(blob, scratch.path());
  });
  for (const auto& file : folder.files()) {
    Require(ReadFile(scratch.path() / file.path()) == file.content(), "round trip");
  }
  return blob;
}

std::string ReadModelList(std::string_view bytes) {
  const Names models = ParseModelList(bytes, "models.txt");
  Require(WithoutRepeats(models) == models, "no name repeats");
  const std::string file = DecodeText(bytes);
  for (const std::string& model : models) {
    RequireText(model, 1000);
    Require(!model.empty() && file.find(model) != std::string::npos, "each name is in the file");
  }
  return absl::StrJoin(models, "\n");
}

std::string ReadBisectValues(std::string_view bytes) {
  const Names values = cli::bisect::ParseValueList(bytes, "values.txt", "ref");
  for (const std::string& value : values) {
    RequireText(value);
    Require(!value.empty() && value.find_first_of(" \t\n,;") == std::string::npos, "a value is one word");
  }
  return absl::StrJoin(values, "\n");
}

std::string ReadNameValueLines(std::string_view bytes) {
  const Values values = ParseNameValueLines(bytes);
  std::string text = absl::StrJoin(values, "\n", absl::PairFormatter("="));
  RequireText(text);
  Require(text.find('\0') == std::string::npos, "each value fits in a variable");
  RequireAccepted([&] { Require(ParseNameValueLines(text) == values, "round trip"); });
  return text;
}

std::string ReadBaseline(std::string_view bytes) {
  plan::SuiteSpec suite;
  suite.set_name("timm");
  std::string text;
  for (const v1::Expectation& row : ParseExpectationFile(bytes, "inductor_timm_training.csv", suite, {})) {
    Require(!row.model().empty() && row.outcome() != v1::OUTCOME_UNSPECIFIED, "a row has a model and an outcome");
    RequireText(row.reason(), 2000);
    text += Sendable(row);
  }
  return text;
}

constexpr const char* kJobSeed = R"(name: "pull-{{pr}}"
params:
  pr: ""
  dtype: {default: "amp, float32", any_of: [amp, float32], means: {amp: [amp_bf16, amp_fp16]}}
  mode: {one_of: [a, b]}
concurrency: {group: "{{pr}}", cancel_in_progress: true}
priority: 10
timeout: 900m
runs:
  - &build {id: build, suite: ./build, params: {abi: "{{pr}}"}, runner: {vendor: cpu}}
  - <<: *build
    id: e2e
    needs: [build]
    matrix: {dtype: "{{dtype}}"}
    list: subset
    models: a, b
    exclude: [b]
    retries: 1
    gate: baseline
    baseline: last
    expect: a.csv
)";

constexpr const char* kSuiteSeed = R"(name: zoo
axes: {mode: [inference, training]}
params: {commit: ""}
lists: {all: lists/all.txt, smoke: [a]}
prepare: {command: [./run.sh], key: [commit], timeout: 2h}
command: [./run.sh, "{{model}}", "{{mode}}"]
results: dynamo-csv
metrics: {abs_latency: lower}
timeout: 3h
secrets: [HF_TOKEN]
artifacts: ["./debug/**"]
)";

}  // namespace

Targets FileTargets() {
  using enum Target::Input;
  return {
      {"csv", kFile, ReadCsv, {"# note\na, \"b \"\"c\"\"\nd\",\n\n1,2,3\n"}},
      {"yaml",
       kFile,
       ReadYaml,
       {"a: &a {b: [1, 'x', \"\\u00e9\"], c: ~}\nd:\n  <<: [*a]\n  e: |\n    text\n  f:\n    - !t g\n---\n",
        R"({"a": [1, {"b": null}]})"}},
      {"job-file", kFile, ReadJob, {kJobSeed, "runs: [{suite: a}]"}},
      {"suite-file", kFile, ReadSuite, {kSuiteSeed, "name: a\ncommand: b"}},
      {"suite-blob", kBytes, ReadSuiteBlob, {FolderAround("name: a").SerializeAsString()}},
      {"model-list",
       kFile,
       ReadModelList,
       {"# note\nbert,16\norg/gpt 4 # why\nhf_a hf_b\n", "Title\nid;Model Name\n1;\"bert\"\n"}},
      {"bisect-values", kFile, ReadBisectValues, {"Title\nref\n0123abc Mend a thing\n\"2.1\", # note\n"}},
      {"name-value-lines", kFile, ReadNameValueLines, {"# note\ncommit = abc\nflags=a=b\n"}},
      {"baseline",
       kFile,
       ReadBaseline,
       {"name,float32,bfloat16,notes\n# why\nbert,pass,fail_accuracy,\"a # b\"\n'=gpt,timeout,n/a, # c\n",
        "Title\nname;accuracy;graph_breaks\nbert;pass_due_to_skip;3\n"}},
  };
}

}  // namespace harrow::fuzz

#include "cli/commands/repro/script.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/output/descriptions.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/formats/results.h"
#include "common/model/task_command.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

struct Folders {
  fs::path root;
  // Fresh for each process.
  fs::path scratch;
  fs::path cache;
};

TaskPaths PathsOf(const v1::Assignment& assignment, const Folders& folders) {
  const std::string& environment = assignment.environment();
  return {.work = folders.scratch / "work",
          .suite = folders.root / kSuiteFolder,
          .environment = environment.empty() ? folders.scratch / "env" : folders.root / ("env-" + environment),
          .inputs = folders.root / kInputsFolder,
          .cache = folders.cache,
          .results = folders.scratch / results::FileName(assignment.results()),
          .outputs = folders.scratch / "outputs",
          .versions = folders.scratch / "versions",
          .list = folders.scratch / "list",
          .expect = folders.scratch,
          .selection = folders.scratch / "selection.jsonl"};
}

ProcessSpec ProcessOf(const v1::GetReproductionResponse& recipe, const v1::Assignment& assignment,
                      const Folders& folders) {
  // PyTorch's own default.
  constexpr int kPort = 29500;
  ProcessSpec process = TaskCommand(assignment, recipe.agent(), recipe.device(), PathsOf(assignment, folders), {});
  if (assignment.device_ids_size() > 1) process.environment.merge(RendezvousAt(kPort));
  return process;
}

bool UsesFiles(const v1::Assignment& assignment) {
  const auto is_in_suite = [](const std::string& argument) { return argument.starts_with("./"); };
  return !assignment.inputs().empty() || std::ranges::any_of(assignment.command(), is_in_suite);
}

// Control characters are spelt out, so that the script can be read on a terminal and copied from it.
std::string Literal(std::string_view text) {
  const auto* const control = std::ranges::find_if(text, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; });
  const std::string_view plain(text.begin(), control);
  std::string start = plain.empty() ? "" : ShellQuoted(plain);
  if (control == text.end()) return start;
  return fmt::format(R"sh({}"$(printf '\{:03o}')"{})sh", start, static_cast<int>(*control),
                     Literal({control + 1, text.end()}));
}

class ScriptWriter {
 public:
  explicit ScriptWriter(const Reproduction& reproduction)
      : reproduction_(reproduction), recipe_(reproduction.recipe), assignment_(recipe_.assignment()) {}

  std::string Write() {
    Line("#!/bin/sh");
    WriteHeader();
    WriteSetUp();
    if (assignment_.kind() == v1::ATTEMPT_KIND_PREPARE) {
      WritePrepare(assignment_, "");
    } else {
      if (recipe_.has_prepare()) WritePrepareOnce();
      WriteTask();
    }
    return script_;
  }

 private:
  void Line(std::string_view line) { script_.append(line).push_back('\n'); }
  void Comment(std::string_view text) { Line(text.empty() ? "#" : "# " + Printable(text)); }

  // Stands for a variable of the script within a path. No user's text can hold the marker.
  fs::path ShellVariable(std::string_view name) const { return fmt::format("{0}{1}{0}", marker_, name); }

  // One word of the script, in which only those variables are expanded.
  std::string ShellWord(const std::string& text) const {
    std::string word;
    bool is_variable = false;
    for (const std::string& part : Names(absl::StrSplit(text, marker_))) {
      word += is_variable ? fmt::format("\"${}\"", part) : Literal(part);
      is_variable = !is_variable;
    }
    return word.empty() ? "''" : word;
  }

  void WriteHeader() {
    const v1::Attempt& attempt = reproduction_.attempt;
    const v1::Device& device = recipe_.device();
    Comment(fmt::format("{}: attempt {} in run {} of job {}.", Subject(attempt), attempt.number(), attempt.run(),
                        assignment_.job_id()));
    Comment(fmt::format("Suite:   {}, version {:.12}", assignment_.suite(), assignment_.suite_version()));
    Comment(fmt::format("Ran on:  agent {}, device {} ({}, {}){}", recipe_.agent(),
                        absl::StrJoin(assignment_.device_ids(), "+"), device.name(), device.arch(),
                        device.driver_version().empty() ? "" : ", driver " + device.driver_version()));
    const std::string limit = HumanDuration(FromProto(assignment_.timeout()));
    Comment(attempt.has_finished_at()
                ? fmt::format("Ended:   {} after {} (limit {}){}", Word(attempt.outcome()),
                              HumanDuration(absl::Seconds(attempt.seconds())), limit,
                              attempt.message().empty() ? "" : ": " + Shortened(attempt.message(), 300))
                : fmt::format("Ended:   not yet (limit {})", limit));
    if (!assignment_.image().empty()) {
      Comment(fmt::format("Image:   {}; run this script inside it", assignment_.image()));
    }
    WriteProblems();
    if (!assignment_.secrets().empty()) {
      Comment(fmt::format("Secrets: {}; export your own", absl::StrJoin(KeysOf(Sorted(assignment_.secrets())), ", ")));
    }
    Comment("");
    Comment("It looks for the suite and the inputs beside itself. This writes all three:");
    Comment("  " + reproduction_.fetch_command);
  }

  void WriteProblems() {
    constexpr size_t kMaxListed = 5;
    const std::vector<v1::Result>& problems = reproduction_.problems;
    for (size_t i = 0; i < std::min(problems.size(), kMaxListed); ++i) {
      const std::string& name = problems[i].case_();
      Comment(fmt::format("Verdict: {}{}: {}", Word(problems[i].verdict()), name.empty() ? "" : " for " + name,
                          Shortened(Detail(problems[i]), 300)));
    }
    if (problems.size() > kMaxListed) Comment(fmt::format("         and {} more", problems.size() - kMaxListed));
  }

  void WriteSetUp() {
    Line(R"sh(set -eu

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd))sh");
    if (UsesFiles(assignment_) || UsesFiles(recipe_.prepare())) {
      Line(fmt::format(
          R"sh([ -d "$here/{}" ] || {{ echo "$0: the suite is missing; see the top of this script" >&2; exit 2; }})sh",
          kSuiteFolder));
    }
    Line(R"sh(cache=${HARROW_CACHE:-$here/cache}
mkdir -p "$cache"
cache=$(CDPATH='' cd -- "$cache" && pwd)
for name in $(env | sed -n 's/^\(HARROW_[A-Za-z0-9_]*\)=.*/\1/p'); do unset "$name"; done

# On another host or card, pass --unpinned and choose the device yourself.
if [ "${1-}" != --unpinned ]; then)sh");
    Line("  unset " + absl::StrJoin(Names(kDeviceMasks.begin(), kDeviceMasks.end()), " "));
    for (const auto& [name, value] : Sorted(recipe_.device().env())) WriteExport(name, value, "  ");
    Line("fi");
  }

  void WriteExport(const std::string& name, const std::string& value, std::string_view indent) {
    Line(fmt::format("{}export {}={}", indent, Literal(name), ShellWord(value)));
  }

  // `ending` follows the subshell that runs it.
  void WriteProcess(const v1::Assignment& assignment, const std::string& indent, std::string_view ending) {
    const ProcessSpec process = ProcessOf(recipe_, assignment, folders_);
    const std::string work = ShellWord(process.directory);
    Line(fmt::format(R"sh({}scratch=$(mktemp -d "$here/{}-XXXXXX"))sh", indent, Word(assignment.kind())));
    Line(fmt::format("{}mkdir -p {} {}", indent, work, ShellWord(PathsOf(assignment, folders_).environment)));
    if (!assignment.selections().empty()) {
      const std::string lines(absl::StripTrailingAsciiWhitespace(SelectionLines(assignment)));
      Line(fmt::format(R"sh({}printf '%s\n' {} >{})sh", indent, ShellWord(lines),
                       ShellWord(PathsOf(assignment, folders_).selection)));
    }
    Line(indent + '(');
    Line(fmt::format("{}  cd {}", indent, work));
    for (const auto& [name, value] : process.environment) {
      if (!recipe_.device().env().contains(name)) WriteExport(name, value, indent + "  ");
    }
    Names words;
    for (const std::string& argument : process.arguments) words.push_back(ShellWord(argument));
    Line(fmt::format("{}  exec {}", indent, absl::StrJoin(words, " ")));
    Line(fmt::format("{}) </dev/null{}", indent, ending));
  }

  void WritePrepare(const v1::Assignment& prepare, const std::string& indent) {
    Line(fmt::format("{}rm -rf {}", indent, ShellWord(PathsOf(prepare, folders_).environment)));
    WriteProcess(prepare, indent, "");
  }

  void WritePrepareOnce() {
    const std::string marker = ShellWord(PathsOf(recipe_.prepare(), folders_).environment.concat(".made"));
    Line(fmt::format("\n# Prepare, once.\nif [ ! -e {} ]; then", marker));
    WritePrepare(recipe_.prepare(), "  ");
    Line(fmt::format("  touch {}\nfi", marker));
  }

  void WriteTask() {
    Line("\n# Run the model, in a fresh folder each time.\nstatus=0");
    WriteProcess(assignment_, "", " || status=$?");
    if (assignment_.results() != v1::RESULT_FORMAT_EXIT_CODE) {
      Line(fmt::format("[ ! -e {0} ] || cat {0}", ShellWord(PathsOf(assignment_, folders_).results)));
    }
    // Such a command exits with 0 whatever its cases did.
    if (!assignment_.selections().empty()) {
      Line(fmt::format(R"sh(if grep -Eqs '"outcome": *"(fail|crash|timeout|error)"' {}; then status=1; fi)sh",
                       ShellWord(PathsOf(assignment_, folders_).results)));
    }
    Line(R"sh(printf 'Exit code %s. Its files are in %s.\n' "$status" "$scratch" >&2
exit "$status")sh");
  }

  const Reproduction& reproduction_;
  const v1::GetReproductionResponse& recipe_;
  const v1::Assignment& assignment_;
  const std::string marker_ = RandomHex(kAttemptIdDigits);
  const Folders folders_ = {ShellVariable("here"), ShellVariable("scratch"), ShellVariable("cache")};
  std::string script_;
};

nlohmann::ordered_json ProcessJson(const ProcessSpec& process) {
  return {{"command", process.arguments}, {"environment", process.environment}, {"directory", process.directory}};
}

}  // namespace

std::string ScriptOf(const Reproduction& reproduction) { return ScriptWriter(reproduction).Write(); }

Record RecordOf(const Reproduction& reproduction, const fs::path& folder) {
  using Object = nlohmann::ordered_json;
  const v1::Attempt& attempt = reproduction.attempt;
  const v1::GetReproductionResponse& recipe = reproduction.recipe;
  const v1::Assignment& assignment = recipe.assignment();
  const auto process = [&](const v1::Assignment& step) {
    return ProcessJson(ProcessOf(recipe, step, {folder, folder / Word(step.kind()), folder / "cache"}));
  };
  Object json = {{"job", assignment.job_id()},
                 {"run", attempt.run()},
                 {"suite", attempt.suite()},
                 {"suite_version", assignment.suite_version()},
                 {"variant", Sorted(attempt.variant())},
                 {"model", attempt.model()},
                 {"attempt", attempt.number()},
                 {"agent", recipe.agent()},
                 {"device", recipe.device().id()},
                 {"card_model", recipe.device().name()},
                 {"arch", recipe.device().arch()},
                 {"driver_version", recipe.device().driver_version()},
                 {"image", assignment.image()},
                 {"outcome", attempt.has_finished_at() ? Object(Word(attempt.outcome())) : Object()},
                 {"message", attempt.message()}};
  json.update(process(assignment));
  json["secrets"] = KeysOf(Sorted(assignment.secrets()));
  json["inputs"] = Object::array();
  for (const v1::Artifact& input : assignment.inputs()) {
    json["inputs"].push_back({{"path", input.path()}, {"sha256", input.digest()}, {"size", input.size()}});
  }
  json["selection"] = SelectionLines(assignment);
  json["prepare"] = recipe.has_prepare() ? process(recipe.prepare()) : Object();
  return Record(std::move(json));
}

}  // namespace harrow::cli

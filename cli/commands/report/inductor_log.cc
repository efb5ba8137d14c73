#include "cli/commands/report/inductor_log.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/commands/report/xlsx.h"
#include "cli/output/terminal.h"
#include "common/base/error.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::cli::report {
namespace {

// After the first four, in the harness's order.
constexpr auto kDynamoColumns = std::to_array<std::string_view>(
    {"abs_latency", "compilation_latency", "compression_ratio", "eager_peak_mem", "dynamo_peak_mem", "calls_captured",
     "unique_graphs", "fallbacks_to_eager", "graph_breaks", "unique_graph_breaks", "autograd_captures",
     "autograd_compiles", "cudagraph_skips"});

// What a group is called in the tree.
struct LogFileName {
  std::string suite;
  std::string dtype;
  std::string mode;
  std::string device;
  bool is_accuracy = true;

  std::string Name(std::string_view extension) const {
    const std::string_view scenario = is_accuracy ? "accuracy" : "performance";
    return PathComponent(fmt::format("inductor_{}_{}_{}_{}_{}", suite, dtype, mode, device, scenario))
        .append(extension);
  }
};

std::string AxisValue(const Group& group, const std::string& axis) {
  return group.variant.contains(axis) ? group.variant.at(axis) : "unknown";
}

// Upstream's plain `inference` does not freeze. A suite that has that word itself keeps its own words.
std::string UpstreamMode(const Report& report, const Group& group) {
  const Values upstream = {{"inference-no-freezing", "inference"}, {"inference-freezing", "inference-with-freezing"}};
  const std::string mode = AxisValue(group, "mode");
  const auto word = upstream.find(mode);
  const auto has_word = [&](const Group& other) { return AxisValue(other, "mode") == word->second; };
  return word == upstream.end() || std::ranges::any_of(report.groups(), has_word) ? mode : word->second;
}

// PyTorch calls AMD's cards cuda too. An imported tree keeps its device in a param.
std::string TorchDevice(const v1::Job& job, const std::string& arch) {
  if (job.is_imported() && job.params().contains("device")) return job.params().at("device");
  if (arch.starts_with("sm_") || arch.starts_with("gfx")) return "cuda";
  return arch == "x86_64" || arch == "aarch64" ? "cpu" : "xpu";
}

// A file that was imported alone may come without the axis.
bool IsAccuracy(const Group& group) {
  const std::string scenario = AxisValue(group, "scenario");
  if (scenario == "accuracy" || scenario == "performance") return scenario == "accuracy";
  return std::ranges::none_of(group.results, [](const v1::Result& r) { return r.metrics().contains("speedup"); });
}

LogFileName LogFileNameOf(const Report& report, const Group& group) {
  LogFileName stem;
  stem.suite = group.suite->name();
  stem.dtype = AxisValue(group, "dtype");
  stem.mode = UpstreamMode(report, group);
  stem.device = TorchDevice(report.job(), group.run->arch());
  stem.is_accuracy = IsAccuracy(group);
  return stem;
}

// Upstream counts any word that contains "pass" as a pass, and a process can write `pass` and then crash.
std::string AccuracyWord(const v1::Result& result) {
  const bool is_own_word = result.outcome() == v1::OUTCOME_FAIL ? !absl::StrContains(result.status(), "pass")
                                                                : result.outcome() == v1::OUTCOME_SKIP;
  return is_own_word && !result.status().empty() ? result.status() : Word(result.outcome());
}

std::string CsvText(std::string_view text) {
  std::string cell = Printable(text);
  if (Trimmed(cell).find_first_of("=+-@") == 0) cell.insert(0, "'");
  return cell.find_first_of(",;\"") == std::string::npos ? cell
                                                         : '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
}

// The harness pads with 0, and that is how it writes a failed measurement.
std::string CsvNumber(const v1::Result& result, const std::string& metric) {
  const double value = result.metrics().contains(metric) ? result.metrics().at(metric) : 0;
  return value == std::trunc(value) ? fmt::format("{:.0f}", value) : fmt::format("{:.6f}", value);
}

Names FurtherColumns(const Group& group, bool is_accuracy) {
  std::set<std::string> present;
  if (!is_accuracy) present.insert("abs_latency");
  for (const v1::Result& result : group.results) {
    for (const auto& [name, value] : result.metrics()) present.insert(name);
  }
  present.erase("batch_size");
  if (!is_accuracy) present.erase("speedup");
  Names columns(present.begin(), present.end());
  std::ranges::stable_sort(columns, {},
                           [](const std::string& name) { return std::ranges::find(kDynamoColumns, name); });
  return columns;
}

// The header first.
Names CsvLines(const Group& group, const LogFileName& stem) {
  const Names further = FurtherColumns(group, stem.is_accuracy);
  Names lines = {stem.is_accuracy ? "dev,name,batch_size,accuracy" : "dev,name,batch_size,speedup"};
  for (const std::string& column : further) lines.front() += ',' + CsvText(column);
  const v1::Result unmeasured;
  for (const v1::Result& result : group.results) {
    // A row of zeros would make a failure of it.
    if (!stem.is_accuracy && result.outcome() == v1::OUTCOME_SKIP) continue;
    const v1::Result& measured = stem.is_accuracy || result.outcome() == v1::OUTCOME_PASS ? result : unmeasured;
    Names cells = {CsvText(stem.device), CsvText(result.model()), CsvNumber(measured, "batch_size"),
                   stem.is_accuracy ? CsvText(AccuracyWord(result)) : CsvNumber(measured, "speedup")};
    for (const std::string& column : further) cells.push_back(CsvNumber(measured, column));
    lines.push_back(absl::StrJoin(cells, ","));
  }
  return lines;
}

void AppendLog(Client& client, const std::string& attempt_id, const File& file) try {
  v1::ReadLogRequest request;
  request.set_attempt_id(attempt_id);
  char last = '\n';
  for (bool is_complete = false; !is_complete;) {
    const v1::ReadLogResponse chunk = client.Call(request);
    if (chunk.data().empty()) break;
    file.Write(chunk.data());
    last = chunk.data().back();
    request.set_offset(request.offset() + chunk.data().size());
    is_complete = chunk.complete();
  }
  if (last != '\n') file.Write("\n");
} catch (const Error& error) {
  // Retention has removed it. The rest of the tree is still worth having.
  if (error.code() != absl::StatusCode::kNotFound) throw;
  file.Write(fmt::format("harrow: {}\n", error.what()));
}

void WriteMergedLog(Client& client, const Group& group, const File& file) {
  for (const v1::Result& result : group.results) {
    file.Write(Printable(fmt::format("==== {}: {}", result.model(), StatusAndMessage(result))) + '\n');
    if (!result.attempt_id().empty()) AppendLog(client, result.attempt_id(), file);
  }
  if (group.unfinished > 0) file.Write(fmt::format("==== {} not finished\n", Count(group.unfinished, "task")));
}

}  // namespace

fs::path WriteInductorLog(Client& client, const Report& report, const fs::path& folder) {
  const std::vector<const Group*> groups = report.GroupsIn(v1::RESULT_FORMAT_DYNAMO_CSV);
  const bool is_root = (folder / "").parent_path().filename() == "inductor_log";
  fs::path root = is_root ? folder : folder / "inductor_log";
  std::map<std::string, size_t> same_name;
  for (const Group* group : groups) ++same_name[LogFileNameOf(report, *group).Name(".csv")];

  // As upstream joins the accuracy files: headers and all, with the file's name after each line.
  std::string summary;
  for (const Group* group : groups) {
    const LogFileName stem = LogFileNameOf(report, *group);
    const std::string name = stem.Name(".csv");
    fs::path place = root / PathComponent(stem.suite) / PathComponent(stem.dtype);
    if (same_name[name] > 1) place /= PathComponent(Qualifier(*group, {"dtype", "mode", "scenario"}));
    const Names lines = CsvLines(*group, stem);
    CreateFile(place / name).Write(absl::StrJoin(lines, "\n") + '\n');
    WriteMergedLog(client, *group, CreateFile(place / stem.Name(".log")));
    if (!stem.is_accuracy) continue;
    for (const std::string& line : lines) summary += fmt::format("{},{}\n", line, CsvText(name));
  }
  CreateFile(root / "summary_accuracy.csv").Write(summary);
  // A CSV has no place for the verdict or a caveat.
  Names status = report.Caveats();
  status.insert(status.begin(),
                Printable(fmt::format("Job {} ({}) {}", report.Id(), report.job().name(), report.Ending())));
  CreateFile(root / "job.txt").Write(absl::StrJoin(status, "\n") + '\n');
  WriteXlsx(report, Compare(client, report, ""), root / "Inductor_E2E_Test_Report.xlsx");
  return root;
}

}  // namespace harrow::cli::report

#include "cli/commands/expect/import_export.h"

#include <absl/strings/str_join.h>
#include <fcntl.h>

#include <algorithm>
#include <set>

#include "cli/arguments/file_type.h"
#include "cli/client/client.h"
#include "cli/commands/expect/baseline_files.h"
#include "cli/commands/expect/sheet.h"
#include "cli/commands/expect/sheet_csv.h"
#include "cli/commands/expect/view.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

// A failure that was once accepted would otherwise stay excused, unseen, after the file has come to expect a pass.
void NoteOverruledRows(Client& client, const std::vector<Baseline>& baselines) {
  Expectations by_hand = StoredExpectations(client, "", "");
  std::erase_if(by_hand, [](const v1::Expectation& each) { return !each.source().empty(); });
  for (const Baseline& baseline : baselines) {
    const std::string& suite = baseline.expectations.front().suite();
    std::set<std::string> models;
    for (const v1::Expectation& each : by_hand) {
      const auto is_overruled = [&](const v1::Expectation& row) { return Overrules(each, row); };
      if (each.suite() == suite && std::ranges::any_of(baseline.expectations, is_overruled)) {
        models.insert(each.model());
      }
    }
    if (models.empty()) continue;
    Note(fmt::format("warning: what was set or accepted overrules {} for {}; see `harrow expect list {}`",
                     baseline.path.string(), Shortened(absl::StrJoin(models, ", "), 200), suite));
  }
}

BaselineChoice BaselineChoiceOf(const Arguments& arguments) {
  BaselineChoice choice;
  choice.variant = ScopeOption(arguments, "--variant");
  choice.labels = ScopeOption(arguments, "--label");
  if (!arguments.Has("--layout")) return choice;
  const std::string name = arguments.Text("--layout");
  if (name != "xpu-ops" && name != "pytorch") {
    throw InvalidInput("{}", UnknownName("layout", name, {"xpu-ops", "pytorch"}));
  }
  choice.layout = name == "pytorch" ? BaselineLayout::kPytorch : BaselineLayout::kXpuOps;
  return choice;
}

void WriteBaseline(const BaselineSheet& sheet, const fs::path& path) {
  File::Open(path, O_WRONLY | O_CREAT | O_TRUNC).Write(BaselineCsv(sheet));
  Note(fmt::format("Wrote {} to {}.", Count(sheet.rows.size(), "model"), path.string()));
}

void WriteBaselineFolder(const std::vector<BaselineSheet>& sheets, const fs::path& folder) {
  std::set<std::string> names;
  for (const BaselineSheet& sheet : sheets) {
    if (names.insert(sheet.file_name).second) continue;
    throw InvalidInput("two suites would share the file {}; export each with --suite", sheet.file_name);
  }
  fs::create_directories(folder);
  for (const BaselineSheet& sheet : sheets) WriteBaseline(sheet, folder / sheet.file_name);
}

const BaselineSheet& OnlySheet(const std::vector<BaselineSheet>& sheets) {
  if (sheets.size() == 1) return sheets.front();
  Names choices;
  for (const BaselineSheet& sheet : sheets) {
    choices.push_back("--suite " + sheet.suite + (sheet.mode.empty() ? "" : " --variant mode=" + sheet.mode));
  }
  throw InvalidInput("that makes {} files; give a folder as -o, or choose one:\n  {}", sheets.size(),
                     absl::StrJoin(choices, "\n  "));
}

void NoteWhatFilesCannotHold(const Expectations& stored, const std::vector<BaselineSheet>& sheets) {
  const auto cases = std::ranges::count_if(stored, [](const auto& each) { return !each.case_().empty(); });
  if (cases > 0) Note(fmt::format("Left out {} of single cases: a row is a model.", Count(cases, "expectation")));
  const auto has_limits = [](const v1::Expectation* cell) { return cell != nullptr && !cell->limits().empty(); };
  for (const BaselineSheet& sheet : sheets) {
    if (sheet.layout == BaselineLayout::kXpuOps &&
        std::ranges::any_of(sheet.rows, [&](const auto& row) { return std::ranges::any_of(row.cells, has_limits); })) {
      Note(fmt::format("Left the limits out of {}: only --layout pytorch has them.", sheet.file_name));
    }
  }
}

}  // namespace

ExitCode ImportBaselines(const Arguments& arguments) {
  if (!arguments.Has("FILE")) throw InvalidInput("give a baseline file or a folder; see `harrow expect import --help`");
  const v1::Expectation shared = SharedFieldsOf(arguments);
  Client client;
  const SuiteAxes suites(client);
  std::vector<Baseline> baselines =
      ReadBaselines(arguments.All("FILE"), suites, arguments.Text("--suite"), ScopeOption(arguments, "--variant"));
  v1::SetExpectationsRequest request;
  request.set_replace_sources(true);
  for (Baseline& baseline : baselines) {
    for (v1::Expectation& expectation : baseline.expectations) {
      const std::string comment = expectation.reason();
      expectation.MergeFrom(shared);
      if (!comment.empty()) expectation.set_reason(comment);
      *request.add_expectations() = expectation;
    }
  }
  const v1::SetExpectationsResponse response = client.Call(request);
  for (const Baseline& baseline : baselines) {
    Note(fmt::format("{}: {}", baseline.path.string(), Coverage(baseline.expectations)));
  }
  for (const std::string& warning : response.warnings()) Note("warning: " + warning);
  Note(fmt::format("Stored {}.", Count(request.expectations_size(), "expectation")));
  if (response.removed() > 0) Note(fmt::format("Removed {} that an earlier import had left.", response.removed()));
  NoteOverruledRows(client, baselines);
  return ExitCode::kSuccess;
}

ExitCode ExportBaselines(const Arguments& arguments) {
  const BaselineChoice choice = BaselineChoiceOf(arguments);
  Client client;
  const SuiteAxes suites(client);
  suites.CheckVariant(arguments.Text("--suite"), choice.variant);
  const Expectations stored = StoredExpectations(client, arguments.Text("--suite"), "");
  std::set<std::string> names;
  for (const v1::Expectation& expectation : stored) names.insert(expectation.suite());
  std::vector<BaselineSheet> sheets;
  for (const std::string& name : names) {
    std::ranges::move(BaselineSheetsOf(suites.Of(name), stored, choice), std::back_inserter(sheets));
  }
  if (sheets.empty()) throw NotFound("no unexpired expectation of a whole model fits; see `harrow expect list --all`");

  const fs::path output = arguments.Text("--output", "-");
  if (output == "-") {
    Out().Print(BaselineCsv(OnlySheet(sheets)));
  } else if (fs::exists(output) ? fs::is_directory(output) : !output.has_extension()) {
    WriteBaselineFolder(sheets, output);
  } else {
    if (!SuitsExtension(FileType::kCsv, output)) {
      throw InvalidInput("{} has another format's extension, and a baseline file is CSV; end it in .csv",
                         Quoted(output.string()));
    }
    WriteBaseline(OnlySheet(sheets), output);
  }
  NoteWhatFilesCannotHold(stored, sheets);
  return ExitCode::kSuccess;
}

}  // namespace harrow::cli

#include <fmt/core.h>

#include <algorithm>

#include "cli/filters.h"
#include "cli/output/terminal.h"
#include "cli/report/formats.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

// Without --format, a file's name chooses: nobody wants Markdown in report.xlsx.
std::string ReportFormatOf(const Arguments& arguments, const fs::path& output) {
  const Names formats = {"markdown", "junit", "xlsx", "inductor-log", "e2eshark"};
  const Values by_extension = {{".xlsx", "xlsx"}, {".xml", "junit"}};
  const auto implied = by_extension.find(output.extension());
  std::string format = arguments.Text("--format", implied == by_extension.end() ? "markdown" : implied->second);
  if (std::ranges::find(formats, format) == formats.end()) {
    throw InvalidInput("{}", UnknownName("format", format, formats));
  }
  return format;
}

void CheckReportOutput(const std::string& format, const fs::path& output) {
  const bool is_tree = format == "inductor-log" || format == "e2eshark";
  if (output.empty() && is_tree) throw InvalidInput("{} is a tree of files; name a folder for it with -o DIR", format);
  if (output.empty() && format == "xlsx") throw InvalidInput("a workbook is not text; name a file with -o report.xlsx");
  if (fs::exists(output) && fs::is_directory(output) != is_tree) {
    throw InvalidInput("{} is a {}, and {} needs a {}; give -o another path", Quoted(output.string()),
                       is_tree ? "file" : "folder", format, is_tree ? "folder" : "file");
  }
}

ExitCode WriteReport(const Arguments& arguments) {
  fs::path output = arguments.Text("--output") == "-" ? "" : arguments.Text("--output");
  const std::string format = ReportFormatOf(arguments, output);
  CheckReportOutput(format, output);
  const std::string baseline = arguments.Text("--baseline");
  if (!baseline.empty() && format != "markdown" && format != "xlsx") {
    throw InvalidInput("{} has no place for a comparison; --baseline goes with markdown and xlsx", format);
  }
  const v1::Filter filter = FilterOf(arguments);
  Client client;
  const report::Report source(client, arguments.Text("JOB"), filter);
  if (format == "xlsx") {
    report::WriteXlsx(source, report::Compare(client, source, baseline), output);
  } else if (format == "inductor-log") {
    output = report::WriteInductorLog(client, source, output);
  } else if (format == "e2eshark") {
    output = report::WriteE2eshark(client, source, output);
  } else {
    const std::string text = format == "junit"
                                 ? report::Junit(source)
                                 : report::Markdown(client, source, report::Compare(client, source, baseline));
    output.empty() ? Out().Print(text) : report::CreateFile(output).Write(text);
  }
  if (output.empty()) return ExitCode::kSuccess;
  for (const std::string& caveat : source.Caveats()) Note(caveat);
  Note(fmt::format("Wrote {}.", Printable(output.string())));
  return ExitCode::kSuccess;
}

}  // namespace

Commands ReportCommands() {
  return {{"report", "Write a job up for a pull request, a CI system, a spreadsheet or an archive",
           "harrow report last | gh pr comment 3087 --body-file -\n"
           "  harrow report nightly --baseline nightly~1 -o nightly.xlsx\n"
           "  harrow report hf-top-1000 --format e2eshark -o reports/",
           Options{JobArgument(),
                   Optional("--format", "NAME",
                            "markdown, junit, xlsx, inductor-log or e2eshark [markdown, or as -o ends]"),
                   Optional("-o,--output", "PATH", "The file, or the folder that receives a tree [standard output]"),
                   Optional("--baseline", "JOB", "Compare with this job [each run's own baseline]")} +
               FilterOptions(),
           WriteReport}};
}

}  // namespace harrow::cli

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "cli/arguments/file_type.h"
#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/commands/report/e2eshark.h"
#include "cli/commands/report/inductor_log.h"
#include "cli/commands/report/junit.h"
#include "cli/commands/report/markdown.h"
#include "cli/commands/report/xlsx.h"
#include "cli/output/terminal.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

struct ReportFormat {
  enum class Kind : std::uint8_t { kMarkdown, kJunit, kXlsx, kInductorLog, kE2eshark };

  Kind kind;
  std::string_view name;
  // Absent for a tree of files.
  std::optional<FileType> file_type;
  std::string_view extension;
};

constexpr auto kReportFormats = std::to_array<ReportFormat>({
    {ReportFormat::Kind::kMarkdown, "markdown", FileType::kMarkdown, ".md"},
    {ReportFormat::Kind::kJunit, "junit", FileType::kXml, ".xml"},
    {ReportFormat::Kind::kXlsx, "xlsx", FileType::kXlsx, ".xlsx"},
    {ReportFormat::Kind::kInductorLog, "inductor-log"},
    {ReportFormat::Kind::kE2eshark, "e2eshark"},
});

const ReportFormat& ReportFormatNamed(const std::string& name) {
  Names choices;
  for (const ReportFormat& format : kReportFormats) {
    if (choices.emplace_back(format.name) == name) return format;
  }
  throw InvalidInput("{}", UnknownName("format", name, choices));
}

const ReportFormat& ReportFormatImpliedBy(const fs::path& output) {
  const FileType type = FileTypeOf(output);
  for (const ReportFormat& format : kReportFormats) {
    if (format.file_type == type) return format;
  }
  if (type != FileType::kUnspecified) {
    throw InvalidInput(
        "no report is a {} file; end -o in .md, .xml or .xlsx, or get JSON or CSV from `harrow results --format`",
        output.extension().string());
  }
  if (output.has_extension()) {
    Note(fmt::format("warning: {} names no format, so the report is Markdown; --format chooses",
                     Quoted(output.extension().string())));
  }
  return ReportFormatNamed("markdown");
}

void CheckReportOutput(const ReportFormat& format, const fs::path& output) {
  const bool is_tree = !format.file_type;
  if (output.empty() && is_tree) {
    throw InvalidInput("{} is a tree of files; name a folder for it with -o DIR", format.name);
  }
  if (output.empty() && format.kind == ReportFormat::Kind::kXlsx) {
    throw InvalidInput("a workbook is not text; name a file with -o report.xlsx");
  }
  const bool names_folder = fs::is_directory(output) || (!output.empty() && !output.has_filename());
  if (is_tree ? fs::exists(output) && !names_folder : names_folder) {
    throw InvalidInput("{} is a {}, and {} needs a {}; give -o another path", Quoted(output.string()),
                       is_tree ? "file" : "folder", format.name, is_tree ? "folder" : "file");
  }
  if (format.file_type && !SuitsExtension(*format.file_type, output)) {
    throw InvalidInput("{} has another format's extension; for --format {}, end it in {}", Quoted(output.string()),
                       format.name, format.extension);
  }
}

ExitCode WriteReport(const Arguments& arguments) {
  using enum ReportFormat::Kind;
  fs::path output = arguments.Text("--output") == "-" ? "" : arguments.Text("--output");
  const ReportFormat format =
      arguments.Has("--format") ? ReportFormatNamed(arguments.Text("--format")) : ReportFormatImpliedBy(output);
  CheckReportOutput(format, output);
  const std::string baseline = arguments.Text("--baseline");
  if (!baseline.empty() && format.kind != kMarkdown && format.kind != kXlsx) {
    throw InvalidInput("{} has no place for a comparison; --baseline goes with markdown and xlsx", format.name);
  }
  const v1::Filter filter = FilterOf(arguments);

  Client client;
  const report::Report source(client, arguments.Text("JOB"), filter);
  const auto write = [&](const std::string& text) {
    output.empty() ? Out().Print(text) : report::CreateFile(output).Write(text);
  };
  switch (format.kind) {
    case kMarkdown: write(report::Markdown(client, source, report::Compare(client, source, baseline))); break;
    case kJunit: write(report::Junit(source)); break;
    case kXlsx: report::WriteXlsx(source, report::Compare(client, source, baseline), output); break;
    case kInductorLog: output = report::WriteInductorLog(client, source, output); break;
    case kE2eshark: output = report::WriteE2eshark(client, source, output); break;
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

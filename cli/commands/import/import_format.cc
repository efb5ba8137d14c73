#include "cli/commands/import/import_format.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>

#include "cli/commands/import/e2eshark_tree.h"
#include "common/base/error.h"
#include "common/base/names.h"

namespace harrow::cli {
namespace {

bool HasNoSideFiles(const fs::path& /*path*/) { return false; }

// The CSVs that the harness writes beside its results, which repeat their models.
bool IsDynamoSideFile(const fs::path& path) {
  static constexpr std::array kEndings = {"_compilation_metrics.csv", "_graph_breaks.csv", "_deduped.csv"};
  return std::ranges::any_of(kEndings, [&](const char* ending) { return path.string().ends_with(ending); });
}

constexpr auto kImportFormats = std::to_array<ImportFormat>({
    {"harrow-jsonl", v1::RESULT_FORMAT_HARROW_JSONL, ".jsonl", HasNoSideFiles},
    {"junit-xml", v1::RESULT_FORMAT_JUNIT_XML, ".xml", HasNoSideFiles},
    {"dynamo-csv", v1::RESULT_FORMAT_DYNAMO_CSV, ".csv", IsDynamoSideFile},
    {kInductorLog, v1::RESULT_FORMAT_DYNAMO_CSV, ".csv", IsDynamoSideFile},
    {"e2eshark-json", v1::RESULT_FORMAT_E2ESHARK_JSON, ".json", IsE2esharkSideFile},
    {kE2esharkMd, v1::RESULT_FORMAT_E2ESHARK_JSON, ".md", IsE2esharkSideFile},
});

}  // namespace

const ImportFormat& ImportFormatNamed(std::string_view name) {
  Names choices;
  for (const ImportFormat& format : kImportFormats) {
    if (choices.emplace_back(format.name) == absl::AsciiStrToLower(std::string(name))) return format;
  }
  if (name.empty()) throw InvalidInput("say what the files are with --from: {}", absl::StrJoin(choices, ", "));
  throw InvalidInput("{}", UnknownName("format", name, choices));
}

}  // namespace harrow::cli

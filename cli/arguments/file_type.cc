#include "cli/arguments/file_type.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>

#include <array>

namespace harrow::cli {

FileType FileTypeOf(const fs::path& path) {
  static constexpr std::array kOtherFormats = {
      ".adoc", ".doc", ".docx", ".gz",  ".htm",  ".html", ".json", ".jsonl", ".ndjson", ".ods",  ".parquet", ".pdf",
      ".rst",  ".tap", ".tar",  ".tgz", ".toml", ".trx",  ".tsv",  ".xls",   ".xlsm",   ".yaml", ".yml",     ".zip"};
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension == ".csv") return FileType::kCsv;
  if (extension == ".md" || extension == ".markdown") return FileType::kMarkdown;
  if (extension == ".xlsx") return FileType::kXlsx;
  if (extension == ".xml") return FileType::kXml;
  return absl::c_linear_search(kOtherFormats, extension) ? FileType::kOther : FileType::kUnspecified;
}

bool SuitsExtension(FileType type, const fs::path& path) {
  const FileType promised = FileTypeOf(path);
  return promised == type || promised == FileType::kUnspecified;
}

}  // namespace harrow::cli

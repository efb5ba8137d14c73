#include "cli/commands/import/result_file.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "cli/commands/import/e2eshark_md.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/user_file.h"

namespace harrow::cli {
namespace {

std::vector<fs::path> ResultFilesIn(const fs::path& folder, const ImportFormat& format) {
  std::vector<fs::path> paths;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != end(entry); ++entry) {
    const fs::path inner = absl::AsciiStrToLower(entry->path().lexically_relative(folder).string());
    if (inner.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory() && inner.extension() == format.extension && !format.is_side_file(inner)) {
      paths.push_back(entry->path());
    }
  }
  if (paths.empty()) {
    throw InvalidInput("{} has no {} file with results; check the path, and that --from {} is its format",
                       Printable(folder.string()), format.extension, format.name);
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

std::vector<fs::path> FindResultFiles(const Names& arguments, const ImportFormat& format) {
  if (arguments.empty()) throw InvalidInput("give the files or folders to import; see `harrow import --help`");
  std::vector<fs::path> paths;
  for (const std::string& argument : arguments) {
    if (fs::is_directory(argument)) {
      std::ranges::move(ResultFilesIn(argument, format), std::back_inserter(paths));
    } else if (!fs::exists(argument)) {
      throw InvalidInput("there is no file or folder {}", Printable(argument));
    } else if (format.stored_as != v1::RESULT_FORMAT_DYNAMO_CSV || !format.is_side_file(argument)) {
      // A pattern such as *.csv cannot tell dynamo's side files from its results.
      paths.emplace_back(argument);
    }
  }
  if (paths.empty()) {
    throw InvalidInput("{} is one of the harness's side files; give the CSV with `accuracy` or `speedup`",
                       Printable(arguments.front()));
  }
  std::set<fs::path> seen;
  std::erase_if(paths,
                [&](const fs::path& path) { return !seen.insert(fs::absolute(path).lexically_normal()).second; });
  return paths;
}

ResultFile ReadResultFile(const fs::path& path, const ImportFormat& format) {
  const std::string bytes = ReadFile(path);
  ResultFile file;
  file.path = path;
  try {
    file.rows =
        format.name == kE2esharkMd ? ReadE2esharkMd(DecodeText(bytes)) : results::ReadAll(format.stored_as, bytes);
    for (const results::Row& row : file.rows) {
      if (!row.model.empty()) CheckModelName(row.model);
    }
  } catch (const InvalidInput& error) {
    // UTF-16 without a mark fails as any format, so name the cause.
    if (DecodeText(bytes).find('\0') != std::string::npos) DecodeUserFile(bytes, path.string());
    throw InvalidInput("cannot read {} as {}: {}", Printable(path.string()), format.name, error.what());
  }
  // A harness may write an invalid byte in a message. In a model's name, it would file results under another model.
  const auto is_garbled = [](const results::Row& row) { return row.model.find("\uFFFD") != std::string::npos; };
  if (std::ranges::any_of(file.rows, is_garbled)) DecodeUserFile(bytes, path.string());
  if (!file.rows.empty()) return file;
  if (format.stored_as != v1::RESULT_FORMAT_JUNIT_XML || Trimmed(bytes).empty()) {
    throw InvalidInput("{} has no results; leave it out, or get the whole file", Printable(path.string()));
  }
  // As on the farm, a test file that ran nothing is missing, and no pass.
  v1::Case& whole = file.rows.emplace_back().result;
  whole.set_outcome(v1::OUTCOME_ERROR);
  whole.set_message("the file has no test case");
  return file;
}

}  // namespace harrow::cli

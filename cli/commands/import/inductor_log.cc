#include "cli/commands/import/inductor_log.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "cli/commands/import/import_format.h"
#include "cli/commands/import/log_name.h"
#include "cli/output/terminal.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

constexpr std::string_view kNamePattern =
    "inductor_SUITE_DTYPE_MODE_DEVICE_SCENARIO.csv or inductor-results-SUITE-DTYPE-MODE-DEVICE-SCENARIO.csv";

std::string ModeAxisValue(const std::string& mode, bool freezes) {
  if (mode == "inference") return freezes ? "inference-freezing" : "inference-no-freezing";
  return mode == "inference-with-freezing" ? "inference-freezing" : mode;
}

// A tree that has both plain `inference` and one of the two explicit modes shows what the plain one meant.
void CheckPlainInference(const std::set<std::string>& modes, bool freezes) {
  if (!modes.contains("inference")) return;
  for (const std::string& mode : modes) {
    if (mode == "inference" || ModeAxisValue(mode, freezes) != ModeAxisValue("inference", freezes)) continue;
    throw InvalidInput("the files have both the modes `inference` and `{}`, so the first must mean the opposite; {}",
                       mode, freezes ? "leave out --freezing" : "add --freezing");
  }
  if (!freezes) Note("The mode `inference` is read as inference-no-freezing. If those runs froze, use --freezing.");
}

class LogTree {
 public:
  LogTree(std::string suite, bool freezes) : suite_(std::move(suite)), freezes_(freezes) {}

  void AddFile(const fs::path& path) {
    const std::optional<LogName> name = SplitLogName(path);
    if (!name) {
      Note(fmt::format("warning: left out {}, which is not named {}", Printable(path.string()), kNamePattern));
    } else if (Wants(*name)) {
      file_names_.insert(path.filename());
      Add(*name, ReadResultFile(path, ImportFormatNamed(kInductorLog)));
    }
  }

  // The summary repeats the accuracy files, so it counts only for those that are gone.
  void AddSummary(const fs::path& path) {
    if (fs::is_empty(path)) return;
    std::map<std::string, results::Rows> by_origin;
    for (results::Row& row : ReadResultFile(path, ImportFormatNamed(kInductorLog)).rows) {
      if (!file_names_.contains(row.origin)) by_origin[row.origin].push_back(std::move(row));
    }
    for (auto& [origin, rows] : by_origin) {
      const std::optional<LogName> name = SplitLogName(origin);
      if (!name) {
        Note(fmt::format("warning: left out {} of {} whose last column is not {}", Count(rows.size(), "row"),
                         Printable(path.string()), kNamePattern));
      } else if (Wants(*name)) {
        Add(*name, {.path = path, .rows = std::move(rows)});
      }
    }
  }

  InductorLog Finish() {
    if (files_.empty() && !suites_.empty()) {
      throw InvalidInput("{}", UnknownName("suite", suite_, Names(suites_.begin(), suites_.end())));
    }
    if (files_.empty()) {
      throw InvalidInput("no file is named {}; import others with --from dynamo-csv, --suite and --variant",
                         kNamePattern);
    }
    if (devices_.size() > 1) {
      throw InvalidInput("the files are from the devices {}; import each one's files as a job of its own",
                         absl::StrJoin(devices_, " and "));
    }
    CheckPlainInference(modes_, freezes_);
    return {std::move(files_), *devices_.begin()};
  }

 private:
  bool Wants(const LogName& name) {
    suites_.insert(name.suite);
    return suite_.empty() || name.suite == suite_;
  }

  void Add(const LogName& name, ResultFile file) {
    devices_.insert(name.device);
    modes_.insert(name.mode);
    file.suite = name.suite;
    file.variant = {{"dtype", name.dtype}, {"mode", ModeAxisValue(name.mode, freezes_)}, {"scenario", name.scenario}};
    files_.push_back(std::move(file));
  }

  std::string suite_;
  bool freezes_;
  std::vector<ResultFile> files_;
  // What the names have shown so far.
  std::set<std::string> file_names_;
  std::set<std::string> suites_;
  std::set<std::string> devices_;
  std::set<std::string> modes_;
};

bool IsAccuracySummary(const fs::path& path) { return path.filename() == "summary_accuracy.csv"; }

}  // namespace

InductorLog ReadInductorLog(const std::vector<fs::path>& paths, const std::string& suite, bool freezes) {
  LogTree tree(suite, freezes);
  for (const fs::path& path : paths) {
    // A pattern such as inductor_log/* also matches logs and workbooks.
    if (!IsAccuracySummary(path) && absl::AsciiStrToLower(path.extension().string()) == ".csv") tree.AddFile(path);
  }
  for (const fs::path& path : paths) {
    if (IsAccuracySummary(path)) tree.AddSummary(path);
  }
  return tree.Finish();
}

}  // namespace harrow::cli

#include "cli/commands/expect/baseline_files.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "cli/commands/expect/baseline_word.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/expectation_file.h"
#include "common/model/variant.h"

namespace harrow::cli {
namespace {

constexpr size_t kMaxBaselineBytes = size_t{16} << 20;

// The SUITE of upstream's `inductor_SUITE_MODE.csv`. Empty for any other name.
std::string SuiteInUpstreamName(const std::string& stem) {
  constexpr std::string_view kPrefix = "inductor_";
  if (!stem.starts_with(kPrefix) || !(stem.ends_with("_inference") || stem.ends_with("_training"))) return "";
  const std::string rest = stem.substr(kPrefix.size());
  return rest.find('_') == std::string::npos ? "" : rest.substr(0, rest.rfind('_'));
}

std::string SuiteNamedBy(const fs::path& path, const SuiteAxes& suites) {
  const std::string stem = path.stem();
  std::string upstream = SuiteInUpstreamName(stem);
  if (suites.IsStored(upstream)) return upstream;
  Names named = suites.names();
  std::erase_if(named, [&](const std::string& suite) { return !NamesSuite(path, suite); });
  if (named.size() > 1) {
    throw InvalidInput("{} could be for {}; say which with --suite", path.string(), absl::StrJoin(named, " or "));
  }
  if (!named.empty()) return named.front();
  if (upstream.empty()) throw InvalidInput("{} names no stored suite; say which with --suite", path.string());
  return upstream;
}

std::vector<fs::path> FilesToImport(const fs::path& path, const std::string& suite) {
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files = BaselineFilesIn(path);
  std::erase_if(files, [&](const fs::path& file) { return !suite.empty() && !NamesSuite(file, suite); });
  if (files.empty()) {
    throw InvalidInput("no file in {} has the suite {} in its name; give the files themselves", path.string(), suite);
  }
  return files;
}

void CheckAgreement(const std::vector<Baseline>& baselines) {
  std::map<Names, std::pair<std::string, fs::path>> seen;
  for (const Baseline& baseline : baselines) {
    for (const v1::Expectation& each : baseline.expectations) {
      const std::string variant = FormatVariant(Sorted(each.variant()));
      const auto& [expected, path] =
          seen.try_emplace({each.suite(), each.model(), variant}, Expected(each), baseline.path).first->second;
      if (expected == Expected(each)) continue;
      throw InvalidInput(
          "{} and {} disagree about {} [{}]: {} or {}. Import each by itself, with a --label or --variant of its own",
          path.string(), baseline.path.string(), Quoted(each.model()), variant, expected, Expected(each));
    }
  }
}

}  // namespace

std::vector<fs::path> BaselineFilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!absl::EndsWithIgnoreCase(name, ".csv") || name.starts_with('.') || entry.is_directory()) continue;
    if (ValidUtf8(name) != name) throw InvalidInput("the name {} is not UTF-8; rename the file", Quoted(name));
    files.push_back(entry.path());
  }
  if (files.empty()) {
    throw InvalidInput("{} has no .csv file directly in it; give the folder that holds the baselines", folder.string());
  }
  std::ranges::sort(files);
  return files;
}

std::string ReadBaselineFile(const fs::path& path) {
  if (!fs::exists(path)) throw InvalidInput("there is no baseline file or folder {}", path.string());
  return ReadFile(path, kMaxBaselineBytes);
}

std::vector<Baseline> ReadBaselines(const Names& paths, const SuiteAxes& suites, const std::string& suite,
                                    const Values& variant) {
  std::vector<Baseline> baselines;
  for (const std::string& given : paths) {
    for (const fs::path& path : FilesToImport(given, suite)) {
      const std::string bytes = ReadBaselineFile(path);
      const std::string name = suite.empty() ? SuiteNamedBy(path, suites) : suite;
      suites.CheckVariant(name, variant);
      Baseline& baseline = baselines.emplace_back();
      baseline.path = path;
      baseline.expectations = ParseExpectationFile(bytes, path, suites.Of(name), variant);
      if (baseline.expectations.empty()) {
        throw InvalidInput("{} has no rows; to forget an earlier import, use `harrow expect remove {} --source {}`",
                           path.string(), name, ShellQuoted(path.filename().string()));
      }
    }
  }
  CheckAgreement(baselines);
  return baselines;
}

}  // namespace harrow::cli

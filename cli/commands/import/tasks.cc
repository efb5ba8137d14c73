#include "cli/commands/import/tasks.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "cli/commands/import/e2eshark_tree.h"
#include "cli/output/terminal.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/statuses.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

using ImportedTask = v1::ImportJobRequest::Task;

constexpr size_t kMaxWarnings = 10;

// The first metric that both have, and on which they disagree. Empty if there is none.
std::string DisputedMetric(const v1::Case& a, const v1::Case& b) {
  for (const auto& [name, value] : Sorted(a.metrics())) {
    if (b.metrics().contains(name) && b.metrics().at(name) != value) return name;
  }
  return "";
}

bool EndedAlike(const v1::Case& a, const v1::Case& b) { return a.outcome() == b.outcome() && a.status() == b.status(); }

// What sets `row` apart from `other`: "'compilation'", or "speedup 1.41".
std::string Difference(const v1::Case& row, const v1::Case& other) {
  if (!EndedAlike(row, other)) {
    return Quoted(row.status() == other.status() || row.status().empty() ? Word(row.outcome()) : row.status());
  }
  const std::string metric = DisputedMetric(row, other);
  return fmt::format("{} {}", Printable(metric), row.metrics().at(metric));
}

bool IsWorseResult(const v1::Case& a, const v1::Case& b, v1::ResultFormat format) {
  if (a.outcome() != b.outcome()) return IsWorse(a.outcome(), b.outcome());
  return results::RankOf(format, a.status()) < results::RankOf(format, b.status());
}

// The sum of its cases' times, or of e2eshark's stages. Dynamo's latencies are no part of a wall time.
double SecondsOf(const ImportedTask& task, v1::ResultFormat format) {
  double seconds = 0;
  for (const v1::Case& row : task.cases()) {
    seconds += row.seconds();
    for (const auto& [name, value] : row.metrics()) {
      if (format == v1::RESULT_FORMAT_E2ESHARK_JSON && name.ends_with("_seconds")) seconds += value;
    }
  }
  return seconds;
}

class TaskBuilder {
 public:
  TaskBuilder(Keep keep, v1::ImportJobRequest& request) : keep_(keep), request_(request) {}

  void Add(const ResultFile& file, const results::Row& row) {
    ImportedTask& task = TaskOf(file, row.model);
    // A merged report names no list, and may come before its shards.
    if (task.list().empty()) task.set_list(file.list);
    if (request_.format() == v1::RESULT_FORMAT_E2ESHARK_JSON && task.files().empty()) AttachMetadata(file.path, task);
    Kept& kept = cases_[{&task, row.result.name()}];
    if (kept.result == nullptr) {
      kept = {task.add_cases(), &file};
      *kept.result = row.result;
    } else if (EndedAlike(*kept.result, row.result) && DisputedMetric(*kept.result, row.result).empty()) {
      kept.result->mutable_metrics()->insert(row.result.metrics().begin(), row.result.metrics().end());
      if (kept.result->message().empty()) kept.result->set_message(row.result.message());
    } else {
      Choose(kept, file, row);
    }
  }

  void Finish() {
    for (ImportedTask& task : *request_.mutable_tasks()) task.set_seconds(SecondsOf(task, request_.format()));
    if (choices_ > kMaxWarnings) Note(fmt::format("warning: and {} more like these", choices_ - kMaxWarnings));
    if (choices_ > 0 && keep_ == Keep::kDefault) {
      Note(
          "Of repeated rows the worst is kept, or the first of equals. --keep first or --keep last chooses otherwise.");
    }
  }

 private:
  struct Kept {
    v1::Case* result = nullptr;
    const ResultFile* file = nullptr;
  };

  ImportedTask& TaskOf(const ResultFile& file, const std::string& model) {
    ImportedTask*& task = tasks_[{file.suite, file.variant, model}];
    if (task == nullptr) {
      task = request_.add_tasks();
      task->set_suite(file.suite);
      task->mutable_variant()->insert(file.variant.begin(), file.variant.end());
      task->set_model(model);
    }
    return *task;
  }

  void Choose(Kept& kept, const ResultFile& file, const results::Row& row) {
    const std::string first = Difference(*kept.result, row.result);
    const std::string second = Difference(row.result, *kept.result);
    const std::string subject =
        Quoted(row.model) + (row.result.name().empty() ? "" : " case " + Quoted(row.result.name()));
    const bool is_one_file = kept.file == &file;
    const std::string conflict = fmt::format("{} has {}{} and {} in {}", subject, first,
                                             is_one_file ? "" : " in " + Printable(kept.file->path.string()), second,
                                             Printable(file.path.string()));
    if (keep_ == Keep::kDefault && !is_one_file) {
      throw InvalidInput(
          "{}. Import each run and each variant as a job of its own, or choose with --keep worst, first or last",
          conflict);
    }
    const bool replaces =
        keep_ == Keep::kLast || (keep_ != Keep::kFirst && IsWorseResult(row.result, *kept.result, request_.format()));
    if (++choices_ <= kMaxWarnings) Note(fmt::format("warning: {}; kept {}", conflict, replaces ? second : first));
    if (!replaces) return;
    *kept.result = row.result;
    kept.file = &file;
  }

  Keep keep_;
  v1::ImportJobRequest& request_;
  // These point into the request, whose repeated fields never move their elements.
  std::map<std::tuple<std::string, Values, std::string>, ImportedTask*> tasks_;
  std::map<std::pair<const ImportedTask*, std::string>, Kept> cases_;
  size_t choices_ = 0;
};

}  // namespace

Keep ParseKeep(std::string_view word) {
  if (word.empty()) return Keep::kDefault;
  if (word == "worst") return Keep::kWorst;
  if (word == "first") return Keep::kFirst;
  if (word == "last") return Keep::kLast;
  throw InvalidInput("--keep takes worst, first or last, not {}", Quoted(word));
}

void AddTasks(const std::vector<ResultFile>& files, Keep keep, v1::ImportJobRequest& request) {
  TaskBuilder builder(keep, request);
  for (const ResultFile& file : files) {
    for (const results::Row& row : file.rows) builder.Add(file, row);
  }
  builder.Finish();
}

}  // namespace harrow::cli

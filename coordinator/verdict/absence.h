#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "coordinator/verdict/expectations.h"
#include "coordinator/verdict/lost_case.h"

// Which of the cases that a task is held to it did not run, and why.
namespace harrow::verdict {

struct Absences {
  // The task stopped before them, so their results are missing.
  std::vector<LostCase> unreached;
  std::vector<LostCase> lost;
  // Cases that it ran for the first time, and that are no lost case under a new name.
  Names added;
};

// Is told the earlier cases one at a time, so that only the absent ones are ever held in memory.
class AbsenceFinder {
 public:
  // The rows of the attempt that decides the task. They must outlive this.
  explicit AbsenceFinder(std::span<const v1::Case> rows);

  // A case of the earlier task. They come in the order in which they ran.
  void HoldTo(std::string_view name, v1::Outcome then, JobId job);
  // A case that the earlier task had lost already.
  void HoldTo(LostCase lost);

  // Cases that are expected to skip, or whose loss is accepted, are not absent.
  Absences Finish(const Expected& expected, absl::FunctionRef<bool(const LostCase&)> is_accepted) &&;

 private:
  const v1::Case* Find(std::string_view name);
  void WeighSkippedModel(const Expected& expected);
  void DropRenamed(Absences& absences) const;

  std::span<const v1::Case> rows_;
  // Most tasks run the same cases in the same order, and never need the index.
  size_t next_ = 0;
  absl::flat_hash_map<std::string_view, size_t> index_;
  std::vector<bool> is_known_;

  std::vector<LostCase> gone_;
  // While the last case to be found is a failure at the very end of the rows: how many had gone by then.
  std::optional<size_t> gone_before_last_failure_;
  // The others: skipped now, or lost before.
  std::vector<LostCase> lost_;
};

// Whether the process died, hung or was interrupted, as its unnamed case says.
bool StoppedEarly(std::span<const v1::Case> rows);

// A case's name without its file or class, which is all that a move changes.
std::string_view TestName(std::string_view name);

}  // namespace harrow::verdict

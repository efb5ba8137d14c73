#include "coordinator/verdict/absence.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/formats/statuses.h"
#include "common/model/words.h"

namespace harrow::verdict {
namespace {

constexpr std::string_view kGroupSeparator = "::";

using Groups = std::set<std::string, std::less<>>;

// The file or class. CTest has none, and repeats the test's name in its place.
std::string_view GroupOf(std::string_view name) {
  const size_t end = name.find(kGroupSeparator);
  return end == std::string_view::npos || name.substr(0, end) == TestName(name) ? "" : name.substr(0, end);
}

Groups GroupsOf(const std::vector<LostCase>& cases) {
  Groups groups;
  for (const LostCase& lost : cases) groups.emplace(GroupOf(lost.name));
  return groups;
}

// pytest reports a file that it cannot import as one case, in place of its tests. That is no rename, either way.
bool IsFileOfAny(const std::string& name, const Groups& groups) {
  const std::string prefix = name + '.';
  const auto inner = groups.lower_bound(prefix);
  return groups.contains(name) || (inner != groups.end() && inner->starts_with(prefix));
}

bool IsSkipped(const v1::Case* row) {
  return row != nullptr && row->outcome() == v1::OUTCOME_SKIP && row->status() != results::kAllowedFailure;
}

bool HasRun(const v1::Case& row) { return !IsSkipped(&row) && !IsMissing(row.outcome()); }

// Takes pairs of a gone case and an added one with the same key out of both lists.
void DropPairs(std::vector<LostCase>& gone, Names& added,
               absl::FunctionRef<std::string_view(std::string_view)> key_of) {
  absl::flat_hash_map<std::string, size_t> unpaired;
  absl::flat_hash_map<std::string, size_t> paired;
  const auto take = [&](auto& counts, const std::string& name) {
    const auto count = counts.find(std::string(key_of(name)));
    if (count == counts.end() || count->second == 0) return false;
    --count->second;
    return true;
  };
  for (const std::string& name : added) ++unpaired[std::string(key_of(name))];
  std::erase_if(gone, [&](const LostCase& lost) {
    const bool has_pair = take(unpaired, lost.name);
    if (has_pair) ++paired[std::string(key_of(lost.name))];
    return has_pair;
  });
  std::erase_if(added, [&](const std::string& name) { return take(paired, name); });
}

}  // namespace

AbsenceFinder::AbsenceFinder(std::span<const v1::Case> rows) : rows_(rows), is_known_(rows.size()) {}

const v1::Case* AbsenceFinder::Find(std::string_view name) {
  if (next_ == rows_.size() || rows_[next_].name() != name) {
    if (index_.empty()) {
      index_.reserve(rows_.size());
      for (size_t i = 0; i < rows_.size(); ++i) index_.emplace(rows_[i].name(), i);
    }
    const auto found = index_.find(name);
    if (found == index_.end()) return nullptr;
    next_ = found->second;
  }
  is_known_[next_] = true;
  return &rows_[next_++];
}

void AbsenceFinder::HoldTo(std::string_view name, v1::Outcome then, JobId job) {
  const v1::Case* row = Find(name);
  if (row != nullptr) {
    const bool is_last_failure = row == &rows_.back() && IsFailure(row->outcome());
    gone_before_last_failure_ = is_last_failure ? std::optional(gone_.size()) : std::nullopt;
  }
  if (then == v1::OUTCOME_SKIP) return;
  if (row == nullptr && !name.empty()) gone_.push_back({.name = std::string(name), .last_ran = job});
  if (IsSkipped(row)) {
    lost_.push_back({.name = std::string(name),
                     .last_ran = job,
                     .is_skipped = true,
                     .is_required = name.empty() && then == v1::OUTCOME_PASS});
  }
}

void AbsenceFinder::HoldTo(LostCase lost) {
  const v1::Case* row = Find(lost.name);
  lost.is_skipped = IsSkipped(row);
  if (lost.is_skipped || (row == nullptr && !lost.name.empty())) lost_.push_back(std::move(lost));
}

Absences AbsenceFinder::Finish(const Expected& expected, absl::FunctionRef<bool(const LostCase&)> is_accepted) && {
  WeighSkippedModel(expected);
  // Nothing else shows `pytest -x`, but the tests may as well have been removed. So a person has to say.
  for (size_t i = gone_before_last_failure_.value_or(gone_.size()); i < gone_.size(); ++i) gone_[i].is_required = true;
  Absences absences;
  (StoppedEarly(rows_) ? absences.unreached : absences.lost) = std::move(gone_);

  for (std::vector<LostCase>* cases : {&absences.unreached, &absences.lost, &lost_}) {
    std::erase_if(*cases, [&](const LostCase& lost) {
      const v1::Expectation* expectation = expected.For(lost.name);
      return (expectation != nullptr && expectation->outcome() == v1::OUTCOME_SKIP) || is_accepted(lost);
    });
  }
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (!is_known_[i] && HasRun(rows_[i]) && !rows_[i].name().empty()) absences.added.push_back(rows_[i].name());
  }
  if (!absences.lost.empty()) DropRenamed(absences);
  const Groups unreached = GroupsOf(absences.unreached);
  std::erase_if(absences.unreached, [&](const LostCase& lost) { return IsFileOfAny(lost.name, unreached); });
  std::ranges::move(lost_, std::back_inserter(absences.lost));
  return absences;
}

// For a model that is skipped as a whole, its expectation says more than its past does.
void AbsenceFinder::WeighSkippedModel(const Expected& expected) {
  const v1::Expectation* expectation = expected.For("");
  const bool is_skipped = rows_.size() == 1 && rows_[0].name().empty() && rows_[0].outcome() == v1::OUTCOME_SKIP;
  if (!is_skipped || expectation == nullptr) return;
  const bool should_pass = expectation->outcome() == v1::OUTCOME_PASS;
  if (const auto model = std::ranges::find(lost_, "", &LostCase::name); model != lost_.end()) {
    model->is_required = should_pass;
  } else if (should_pass) {
    lost_.push_back({.is_skipped = true, .is_required = true});
  }
}

// No report says that a test was renamed, so a new case stands for a gone one if it has the same test name, or is in
// the same group, or is in a new group while the other's whole group is gone.
void AbsenceFinder::DropRenamed(Absences& absences) const {
  Groups present;
  Groups lasting;
  for (size_t i = 0; i < rows_.size(); ++i) {
    present.emplace(GroupOf(rows_[i].name()));
    if (is_known_[i]) lasting.emplace(GroupOf(rows_[i].name()));
  }
  std::erase_if(absences.lost, [&](const LostCase& lost) { return IsFileOfAny(lost.name, present); });
  const Groups losing = GroupsOf(absences.lost);
  std::erase_if(absences.added, [&](const std::string& name) { return IsFileOfAny(name, losing); });
  DropPairs(absences.lost, absences.added, TestName);
  DropPairs(absences.lost, absences.added, GroupOf);
  DropPairs(absences.lost, absences.added,
            [&](std::string_view name) { return lasting.contains(GroupOf(name)) ? name : std::string_view(); });
}

bool StoppedEarly(std::span<const v1::Case> rows) {
  const auto whole = std::ranges::find_if(rows, [](const v1::Case& row) { return row.name().empty(); });
  return whole != rows.end() && (IsFailure(whole->outcome()) || IsMissing(whole->outcome()));
}

std::string_view TestName(std::string_view name) {
  const size_t end = name.find(kGroupSeparator);
  return end == std::string_view::npos ? name : name.substr(end + kGroupSeparator.size());
}

}  // namespace harrow::verdict

#include "coordinator/verdict/change.h"

#include "common/formats/statuses.h"
#include "common/model/words.h"

namespace harrow::verdict {
namespace {

v1::ChangeKind ChangeOfFailure(const v1::Case& before, const v1::Case& after, v1::ResultFormat format) {
  if (before.outcome() == after.outcome() && before.status() == after.status()) return v1::CHANGE_KIND_UNSPECIFIED;
  // A process that died or hung got less far than one that could report its failure.
  const bool had_died = before.outcome() != v1::OUTCOME_FAIL;
  const bool has_died = after.outcome() != v1::OUTCOME_FAIL;
  if (had_died != has_died) return has_died ? v1::CHANGE_KIND_REGRESSION : v1::CHANGE_KIND_PROGRESSION;
  if (has_died) return v1::CHANGE_KIND_CHANGED;
  const std::optional<int> old_rank = results::RankOf(format, before.status());
  const std::optional<int> new_rank = results::RankOf(format, after.status());
  if (!old_rank || !new_rank || *old_rank == *new_rank) return v1::CHANGE_KIND_CHANGED;
  return *new_rank < *old_rank ? v1::CHANGE_KIND_REGRESSION : v1::CHANGE_KIND_PROGRESSION;
}

}  // namespace

v1::ChangeKind ChangeBetween(const v1::Case* before, const v1::Case* after, v1::ResultFormat format) {
  if (after == nullptr) return v1::CHANGE_KIND_REMOVED;
  if (IsMissing(after->outcome())) return v1::CHANGE_KIND_MISSING;
  if (before == nullptr || IsMissing(before->outcome())) return v1::CHANGE_KIND_ADDED;
  if (IsFailure(after->outcome())) {
    return IsFailure(before->outcome()) ? ChangeOfFailure(*before, *after, format) : v1::CHANGE_KIND_REGRESSION;
  }
  if (before->outcome() == after->outcome()) return v1::CHANGE_KIND_UNSPECIFIED;
  if (after->outcome() == v1::OUTCOME_SKIP) return v1::CHANGE_KIND_REMOVED;
  return IsFailure(before->outcome()) ? v1::CHANGE_KIND_PROGRESSION : v1::CHANGE_KIND_ADDED;
}

}  // namespace harrow::verdict

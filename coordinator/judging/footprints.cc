#include "coordinator/judging/footprints.h"

#include <algorithm>

#include "coordinator/store/footprints.h"

namespace harrow::judging {
namespace {

// Among others it gets fewer cores, and takes none of the card's memory that could be told from theirs.
void AddSharedAttempt(const v1::Footprint& seen, store::KnownFootprint& known) {
  v1::Footprint& taken = known.taken;
  if (seen.has_host_mib()) taken.set_host_mib(std::max(taken.host_mib(), seen.host_mib()));
  if (seen.has_millicores()) taken.set_millicores(std::max(taken.millicores(), seen.millicores()));
  known.is_stale = known.is_stale || seen.was_overfull();
}

// The share was too small, by something that a measurement does not show, such as a brief spike.
void MakeUpFor(const store::AttemptRecord& voided, store::KnownFootprint& known) {
  v1::Footprint& taken = known.taken;
  if (!voided.share || !voided.footprint || voided.footprint->was_overfull()) return;
  if (voided.footprint->lacked_memory() && taken.has_card_mib()) {
    taken.set_card_mib(std::max(taken.card_mib(), voided.share->card_mib() / 4 * 5));
  }
  // It may be flaky, which only an attempt that is alone can show.
  known.is_stale = voided.outcome != v1::OUTCOME_TIMEOUT && !voided.footprint->lacked_memory();
  if (voided.outcome == v1::OUTCOME_TIMEOUT) {
    taken.set_millicores(std::max(taken.millicores(), 2 * voided.share->millicores()));
  }
}

}  // namespace

void LearnFootprint(store::Database& db, const Criteria& criteria, const store::SeriesKey& key,
                    std::span<const store::AttemptRecord> attempts, bool is_routine) {
  const store::AttemptRecord& last = attempts.back();
  if (!last.footprint || criteria.is_trial || criteria.is_old_side) return;
  const std::string arch = store::ContextOf(db, last.row).device.arch();
  store::KnownFootprint known = store::FindFootprint(db, key, arch).value_or(store::KnownFootprint());
  if (last.WasShared()) {
    AddSharedAttempt(*last.footprint, known);
  } else if (is_routine) {
    // One that had no neighbours only by chance keeps what has been made up for.
    const uint32_t least_mib = last.share ? known.taken.card_mib() : 0;
    known = {.taken = *last.footprint};
    if (known.taken.card_mib() < least_mib) known.taken.set_card_mib(least_mib);
    if (attempts.front().WasShared()) MakeUpFor(attempts.front(), known);
  } else {
    // It may have ended before its peak, and if it shared a card it would only be run again.
    known.is_stale = true;
  }
  store::PutFootprint(db, key, arch, criteria.job, known);
}

}  // namespace harrow::judging

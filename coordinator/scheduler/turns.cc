#include "coordinator/scheduler/turns.h"

#include <algorithm>
#include <tuple>

namespace harrow::scheduler {

Claim& Turns::Join(const StageSpec& spec, Stage* stage) {
  auto claim = std::ranges::find_if(claims_, [&](const auto& c) { return c->job == spec.job && c->arch == spec.arch; });
  if (claim == claims_.end()) {
    const auto lower = std::ranges::find_if(claims_, [&](const auto& c) { return c->priority < spec.priority; });
    claim = claims_.insert(
        lower, std::make_unique<Claim>(Claim{.job = spec.job, .arch = spec.arch, .priority = spec.priority}));
    (*claim)->yields_until = last_offer_;
  }
  (*claim)->stages.push_back(stage);
  return **claim;
}

void Turns::Leave(Claim& claim, Stage* stage) {
  std::erase(claim.stages, stage);
  std::erase_if(claims_, [](const auto& c) { return c->stages.empty(); });
}

bool Turns::IsContested(const Claim& claim) const {
  return std::ranges::any_of(claims_,
                             [&](const auto& other) { return other.get() != &claim && other->arch == claim.arch; });
}

int64_t Turns::LevelOf(const Claim& claim, absl::Time now) const {
  return claim.priority + (claim.overtaken_since ? (now - *claim.overtaken_since) / ageing_ : 0);
}

void Turns::Offer(absl::Time now, Question wants, Question is_pressing, Question takes) {
  last_offer_ = now;
  const auto highest = std::ranges::find_if(claims_, [&](const auto& claim) { return wants(*claim); });
  if (highest == claims_.end()) return;
  const int64_t top = (*highest)->priority;

  // A heap, since the first is nearly always the one, and asking a claim costs more than ranking it.
  heap_.clear();
  for (auto claim = highest; claim != claims_.end(); ++claim) {
    heap_.push_back({.level = std::min(top, LevelOf(**claim, now)),
                     .is_pressing = is_pressing(**claim),
                     .held = (*claim)->held,
                     .claim = claim->get()});
  }
  const auto goes_later = [](const Turn& a, const Turn& b) {
    return std::tie(b.level, b.is_pressing, a.held, a.claim->yields_until, a.claim->job) >
           std::tie(a.level, a.is_pressing, b.held, b.claim->yields_until, b.claim->job);
  };
  std::ranges::make_heap(heap_, goes_later);
  for (; !heap_.empty() && !takes(*heap_.front().claim); heap_.pop_back()) std::ranges::pop_heap(heap_, goes_later);
  if (heap_.empty()) return;

  Claim& winner = *heap_.front().claim;
  if (winner.priority == top) winner.overtaken_since.reset();
  for (const Turn& turn : heap_) {
    Claim& other = *turn.claim;
    if (other.priority < winner.priority && !other.overtaken_since && wants(other)) other.overtaken_since = now;
  }
}

}  // namespace harrow::scheduler

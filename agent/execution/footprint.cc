#include "agent/execution/footprint.h"

#include <algorithm>

#include "common/base/times.h"

namespace harrow::agent {

void CardMeter::Enter(const std::string& device, Tenant& tenant) {
  const std::lock_guard lock(mutex_);
  Card& card = cards_[device];
  card.tenants.insert(&tenant);
  ++card.changes;
  if (card.tenants.size() == 1) return;
  for (Tenant* sharer : card.tenants) {
    sharer->footprint.set_was_shared(true);
    sharer->footprint.clear_card_mib();
  }
}

void CardMeter::Leave(const std::string& device, Tenant& tenant) {
  const std::lock_guard lock(mutex_);
  Card& card = cards_.at(device);
  card.tenants.erase(&tenant);
  ++card.changes;
  card.was_overfull = false;
}

void CardMeter::Sample(const std::string& device, absl::Duration interval) {
  std::unique_lock lock(mutex_);
  Card& card = cards_[device];
  if (SteadyNow() - card.sampled_at < interval) return;
  card.sampled_at = SteadyNow();
  const uint64_t changes = card.changes;
  lock.unlock();
  const std::optional<uint64_t> used_mib = monitor_.MibInUse(device);
  lock.lock();
  if (!used_mib || card.changes != changes) return;

  uint64_t shares_mib = 0;
  for (const Tenant* tenant : card.tenants) shares_mib += tenant->share_mib;
  // Twice in a row, since a driver takes a moment to free what an attempt held.
  const bool is_overfull = std::exchange(card.was_overfull, *used_mib > shares_mib) && card.was_overfull;
  for (Tenant* tenant : card.tenants) {
    v1::Footprint& footprint = tenant->footprint;
    if (!footprint.was_shared()) footprint.set_card_mib(std::max<uint64_t>(footprint.card_mib(), *used_mib));
    if (footprint.was_shared() && is_overfull) footprint.set_was_overfull(true);
  }
}

FootprintMeter::FootprintMeter(CardMeter& cards, const v1::Assignment& assignment)
    : cards_(cards),
      device_(assignment.device_ids(0)),
      started_at_(SteadyNow()),
      tenant_{.share_mib = assignment.share().card_mib()},
      sampler_([this] {
        while (!finished_.Await(Interval())) cards_.Sample(device_, Interval());
      }) {
  cards_.Enter(device_, tenant_);
}

// Frameworks keep what they have allocated, so a peak lasts.
absl::Duration FootprintMeter::Interval() const {
  return std::clamp((SteadyNow() - started_at_) / 20, absl::Milliseconds(100), absl::Seconds(1));
}

void FootprintMeter::SampleProcesses(const ProcessTree& tree) {
  if (SteadyNow() < next_sample_) return;
  of_host_.set_host_mib(std::max<uint64_t>(of_host_.host_mib(), tree.HeldBytes() >> 20));
  cpu_time_ = std::max(cpu_time_, tree.CpuTime());
  of_host_.set_millicores(1000 * cpu_time_ / (SteadyNow() - started_at_));
  next_sample_ = SteadyNow() + Interval();
}

v1::Footprint FootprintMeter::Finish() {
  if (sampler_.joinable()) {
    finished_.Raise();
    cards_.Leave(device_, tenant_);
    sampler_.join();
  }
  v1::Footprint footprint = tenant_.footprint;
  footprint.MergeFrom(of_host_);
  return footprint;
}

}  // namespace harrow::agent

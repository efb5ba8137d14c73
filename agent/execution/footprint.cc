#include "agent/execution/footprint.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "common/base/times.h"

namespace harrow::agent {
namespace {

// A driver takes a moment to free what an attempt held.
constexpr absl::Duration kPauseBeforeSecondReading = absl::Milliseconds(250);

}  // namespace

uint64_t CardMeter::Card::SharesMib() const {
  uint64_t sum = 0;
  for (const Tenant* tenant : tenants) sum += tenant->share_mib;
  return sum;
}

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

  // Twice in a row, since the first may still count an attempt that has left.
  const bool is_over = *used_mib > card.SharesMib();
  const bool is_overfull = is_over && card.was_overfull;
  card.was_overfull = is_over;
  for (Tenant* tenant : card.tenants) {
    v1::Footprint& footprint = tenant->footprint;
    if (!footprint.was_shared()) footprint.set_card_mib(std::max<uint64_t>(footprint.card_mib(), *used_mib));
    if (footprint.was_shared() && is_overfull) footprint.set_was_overfull(true);
  }
}

uint64_t CardMeter::ExcessMib(const std::string& device) {
  const auto shares_mib = [&] {
    const std::lock_guard lock(mutex_);
    return cards_.at(device).SharesMib();
  };
  const auto read = [&]() -> uint64_t {
    const uint64_t before = shares_mib();
    const uint64_t used_mib = before == 0 ? 0 : monitor_.MibInUse(device).value_or(0);
    return used_mib - std::min(used_mib, std::max(before, shares_mib()));
  };
  if (read() == 0) return 0;
  absl::SleepFor(kPauseBeforeSecondReading);
  return read();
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
    if (tenant_.footprint.was_shared()) tenant_.footprint.set_excess_mib(cards_.ExcessMib(device_));
  }
  v1::Footprint footprint = tenant_.footprint;
  footprint.MergeFrom(of_host_);
  return footprint;
}

}  // namespace harrow::agent

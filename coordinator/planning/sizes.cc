#include "coordinator/planning/sizes.h"

#include <algorithm>

#include "common/model/requirements.h"
#include "coordinator/store/footprints.h"

namespace harrow::planning {
namespace {

// For a task whose use of the host has not been measured, as in a container it cannot be.
constexpr uint32_t kAssumedHostMib = 2048;
constexpr uint32_t kAssumedMillicores = 1000;
// A task that only waits still takes its turns on the card.
constexpr uint32_t kLeastMillicores = 250;

uint32_t WithMargin(uint32_t peak_mib) {
  constexpr uint32_t kLeastMarginMib = 256;
  return peak_mib + std::max(peak_mib / 20, kLeastMarginMib);
}

// A declared size stands until the task is seen to outgrow it.
std::optional<v1::Resources> ShareOf(const plan::Requirements& asked, const store::KnownFootprint& known) {
  const v1::Footprint& taken = known.taken;
  const bool is_declared = asked.sharing() == plan::Requirements::SHARING_DECLARED;
  if (known.is_stale || (!is_declared && !taken.has_card_mib())) return std::nullopt;
  v1::Resources share;
  share.set_card_mib(is_declared && taken.card_mib() <= asked.card_mib() ? asked.card_mib()
                                                                         : WithMargin(taken.card_mib()));
  share.set_host_mib(taken.has_host_mib() ? WithMargin(taken.host_mib()) : kAssumedHostMib);
  share.set_millicores(taken.has_millicores() ? std::max(taken.millicores(), kLeastMillicores) : kAssumedMillicores);
  return share;
}

}  // namespace

void SizeTasks(store::Database& db, const plan::SuiteSpec& suite, const std::string& arch,
               std::vector<store::TaskSpec>& tasks) {
  const Names judged = KeysOf(Sorted(suite.lower_is_better()));
  for (store::TaskSpec& task : tasks) {
    if (!task.RunsModel()) continue;
    const plan::Requirements asked = RequirementsOf(suite, task.model, task.Listed());
    const bool may_share = asked.sharing() != plan::Requirements::SHARING_NONE;
    const bool is_listed = task.size && task.size->has_listed();
    if (asked.devices() == 1 && !may_share && !is_listed) {
      task.size.reset();
      continue;
    }
    plan::TaskSize size;
    if (is_listed) *size.mutable_listed() = task.Listed();
    size.set_peers(asked.devices() - 1);
    size.set_least_card_mib(asked.card_mib());
    const store::SeriesKey key = {suite.name(), task.model, task.variant};
    // What is timed is not even measured, since asking the driver could disturb it.
    if (may_share && asked.devices() == 1 && (judged.empty() || !store::LastReportedAny(db, key, judged))) {
      size.set_is_measured(true);
      const auto share = ShareOf(asked, store::FindFootprint(db, key, arch).value_or(store::KnownFootprint()));
      if (share) *size.mutable_share() = *share;
    }
    task.size = std::make_shared<plan::TaskSize>(std::move(size));
  }
}

}  // namespace harrow::planning

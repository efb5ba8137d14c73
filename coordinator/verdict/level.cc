#include "coordinator/verdict/level.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/base/names.h"

namespace harrow::verdict {
namespace {

// Nights that share nothing but the code differ too often by less than the first to show it, and by less than the
// second to fail on it.
constexpr double kLeastBand = 0.06;
constexpr double kLeastLimit = 0.10;
constexpr double kNoisesInBand = 1.75;
constexpr double kNoisesInLimit = 3.5;
// With less, luck would tighten the level a little every few nights.
constexpr double kLeastImprovement = 0.02;
constexpr size_t kMaxChangedMachines = 64;

double Distance(double value, double from) { return std::abs(std::log(value / from)); }

// Its machine had a level of its own, and is now nearer to that of the others.
bool HasRecovered(double value, double level, double own_level) {
  return Distance(value, level) < Distance(value, own_level);
}

// As it would have been on the machines where its level was set. Pairs say that best.
double ComparableValue(const v1::Measurement& measurement) {
  const double value = measurement.value();
  if (!measurement.has_level()) return value;
  const double level = measurement.level().value();
  if (measurement.has_pairs()) return level * (1 + measurement.pairs().change());
  return HasRecovered(value, level, LevelOf(measurement)) ? value : value * level / LevelOf(measurement);
}

// The median change from one value to the next, which steps and outliers hardly affect.
double NoiseOf(std::span<const Point> history) {
  std::vector<double> changes;
  double before = 0;
  for (const Point& point : history) {
    if (point.measurement.value() <= 0) continue;
    const double value = ComparableValue(point.measurement);
    if (before > 0) changes.push_back(Distance(value, before));
    before = value;
  }
  // One odd value makes two changes, which must not be the median.
  return changes.size() > 4 ? Median(changes) : 0;
}

// Follows a level through a history.
class LevelTracker {
 public:
  LevelTracker(std::span<const Point> history, const Metric& metric)
      : metric_(metric), blank_(LevelAt(0, 0, v1::LEVEL_ORIGIN_UNSPECIFIED, history, metric)) {
    for (const Point& point : history) Add(point);
  }

  const std::optional<v1::Level>& level() const { return level_; }

 private:
  struct Reading {
    double value = 0;
    const Point* point = nullptr;
  };

  void Add(const Point& point) {
    const v1::Measurement& measurement = point.measurement;
    const v1::Level& held_to = measurement.level();
    // A job that ran before an acceptance did not know of it.
    if (measurement.has_level() && held_to.origin() != v1::LEVEL_ORIGIN_BORROWED &&
        static_cast<JobId>(held_to.job_id()) >= accepted_job_) {
      level_ = held_to;
      is_settled_ = true;
    }
    if (measurement.value() <= 0) {
      if (point.is_accepted) Forget(point.job);
      return;
    }
    if (level_) FollowMachine(*level_, measurement);
    const Reading reading = {ComparableValue(measurement), &point};
    if (point.is_accepted) {
      accepted_job_ = point.job;
      is_settled_ = true;
      latest_ = {reading};
      MoveTo(reading, v1::LEVEL_ORIGIN_ACCEPTANCE);
    } else if (is_settled_ || measurement.finding() != v1::FINDING_SLOWER) {
      Observe(reading);
    }
  }

  // It has been accepted that the metric is gone.
  void Forget(JobId job) {
    accepted_job_ = job;
    is_settled_ = false;
    latest_.clear();
    level_.reset();
  }

  void Observe(const Reading& reading) {
    latest_.push_back(reading);
    if (latest_.size() > kValuesForLevel) latest_.erase(latest_.begin());
    if (latest_.size() < kValuesForLevel) return;
    std::vector<Reading> best_first = latest_;
    std::ranges::stable_sort(best_first, {}, [&](const Reading& one) { return metric_.Worsening(1, one.value); });
    const Reading& median = best_first[1];
    if (!is_settled_ || !level_) {
      MoveTo(median, v1::LEVEL_ORIGIN_START);
      return;
    }
    const auto gain = [&, value = level_->value()](const Reading& one) { return metric_.Worsening(one.value, value); };
    // Two lucky nights must not make the usual ones suspect.
    const bool is_lasting =
        Exceeds(gain(best_first.back()), kLeastImprovement) || !Exceeds(gain(median), blank_.band());
    if (Exceeds(gain(median), kLeastImprovement) && is_lasting) {
      MoveTo(median, v1::LEVEL_ORIGIN_IMPROVEMENT);
    } else if (level_->origin() == v1::LEVEL_ORIGIN_IMPORT && !Exceeds(std::abs(gain(reading)), kLeastImprovement)) {
      // An import cannot be run again, so a job that matched it stands in.
      MoveTo({level_->value(), reading.point}, v1::LEVEL_ORIGIN_START);
    }
  }

  void MoveTo(const Reading& reading, v1::LevelOrigin origin) {
    if (!level_) level_ = blank_;
    level_->set_value(reading.value);
    level_->set_job_id(reading.point->job);
    level_->set_origin(reading.point->is_imported ? v1::LEVEL_ORIGIN_IMPORT : origin);
  }

  void FollowMachine(v1::Level& level, const v1::Measurement& measurement) const {
    const std::string& machine = measurement.machine();
    const bool has_changed = measurement.finding() == v1::FINDING_MACHINE_CHANGED &&
                             measurement.level().origin() != v1::LEVEL_ORIGIN_BORROWED;
    const double known = ValueOn(level, machine);
    if (!has_changed && !HasRecovered(measurement.value(), level.value(), known)) return;
    ForgetMachine(level, machine);
    if (!has_changed) return;
    if (level.machines().size() >= kMaxChangedMachines) {
      ForgetMachine(level, std::ranges::min(KeysOf(Sorted(level.machines()))));
    }
    (*level.mutable_machines())[machine] = measurement.old_value() / level.value();
    if (Exceeds(Distance(measurement.old_value(), known), InnerBand(blank_, metric_))) {
      level.add_unconfirmed_machines(machine);
    }
  }

  static void ForgetMachine(v1::Level& level, const std::string& machine) {
    level.mutable_machines()->erase(machine);
    auto& unconfirmed = *level.mutable_unconfirmed_machines();
    if (const auto found = std::ranges::find(unconfirmed, machine); found != unconfirmed.end()) {
      unconfirmed.erase(found);
    }
  }

  const Metric& metric_;
  v1::Level blank_;
  std::optional<v1::Level> level_;
  // A job has been held to it. Until then it follows the latest values, as those of an import.
  bool is_settled_ = false;
  JobId accepted_job_ = 0;
  std::vector<Reading> latest_;
};

}  // namespace

std::optional<v1::Level> LevelAfter(std::span<const Point> history, const Metric& metric) {
  const std::optional<v1::Level> found = LevelTracker(history, metric).level();
  if (!found) return std::nullopt;
  v1::Level level = LevelAt(found->value(), static_cast<JobId>(found->job_id()), found->origin(), history, metric);
  *level.mutable_machines() = found->machines();
  *level.mutable_unconfirmed_machines() = found->unconfirmed_machines();
  return level;
}

v1::Level LevelAt(double value, JobId job, v1::LevelOrigin origin, std::span<const Point> history,
                  const Metric& metric) {
  const double noise = NoiseOf(history.last(std::min(history.size(), kMaxHistory)));
  v1::Level level;
  level.set_value(value);
  level.set_job_id(job);
  level.set_origin(origin);
  level.set_noise(std::expm1(noise));
  level.set_band(std::max(metric.own_tolerance.value_or(kLeastBand), std::expm1(kNoisesInBand * noise)));
  level.set_limit(std::max({kLeastLimit, metric.tolerance(), std::expm1(kNoisesInLimit * noise)}));
  return level;
}

double InnerBand(const v1::Level& level, const Metric& metric) {
  return std::max(metric.tolerance(), std::min(kLeastLimit, kNoisesInBand * level.noise()));
}

}  // namespace harrow::verdict

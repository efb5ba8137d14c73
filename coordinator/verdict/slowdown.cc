#include "coordinator/verdict/slowdown.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/base/names.h"
#include "coordinator/verdict/sequential_test.h"

namespace harrow::verdict {
namespace {

constexpr size_t kMaxNotesOfCase = 3;

struct MetricRuling {
  v1::Measurement measurement;
  std::string note;
  // If the task ends now, too little is known to let it pass.
  bool is_missing = false;
  std::optional<NextTurn> turn;
  bool wants_repeat = false;

  bool IsOpen() const { return turn || wants_repeat; }
  int Urgency() const {
    if (measurement.finding() == v1::FINDING_SLOWER) return 3;
    return is_missing ? 2 : static_cast<int>(IsInDoubt(measurement.finding()));
  }
};

// One metric of one case.
class MetricJudge {
 public:
  MetricJudge(const Turns& turns, const MetricBackground& background, const std::string& name,
              const std::string& metric, size_t tests)
      : turns_(turns),
        background_(background),
        name_(name),
        metric_(metric),
        rule_(background.metrics.at(metric)),
        tests_(tests),
        own_(turns.ReadingsOf(0, name, metric)) {
    if (const auto found = background.references.find({name, metric}); found != background.references.end()) {
      reference_ = found->second;
    }
  }

  // Absent if the case has no such metric, and never had.
  std::optional<MetricRuling> Rule() const {
    MetricRuling ruling = reference_.level ? AgainstLevel(*reference_.level) : Ruling(v1::FINDING_UNSPECIFIED);
    if (background_.against && !ruling.IsOpen() && ruling.measurement.finding() != v1::FINDING_SLOWER) {
      ruling = AgainstRun(*background_.against);
    }
    v1::Measurement& measurement = ruling.measurement;
    if (ruling.is_missing) measurement.set_since_job_id(reference_.slow_since);
    if (measurement.finding() == v1::FINDING_SLOWER) {
      measurement.set_since_job_id(reference_.slow_since == 0 ? background_.job : reference_.slow_since);
      if (reference_.slow_since != 0) ruling.note += fmt::format("; slower since job {}", reference_.slow_since);
    }
    const bool is_empty = !measurement.has_value() && measurement.finding() == v1::FINDING_UNSPECIFIED;
    return is_empty && !ruling.IsOpen() ? std::nullopt : std::optional(std::move(ruling));
  }

 private:
  MetricRuling Ruling(v1::Finding finding, std::string note = "") const {
    MetricRuling ruling = {.note = std::move(note)};
    ruling.measurement.set_metric(metric_);
    ruling.measurement.set_finding(finding);
    if (own_.all.empty()) return ruling;
    ruling.measurement.set_value(own_.MedianOnLastMachine());
    ruling.measurement.set_machine(std::string(own_.all.back().machine));
    return ruling;
  }

  // The case passed, and gave no value. Where lower is better, 0 is as good as can be.
  MetricRuling Vanished(double before, const std::string& source) const {
    if (own_.zeros > 0 && rule_.lower_is_better) return Ruling(v1::FINDING_UNSPECIFIED);
    const std::string note = fmt::format("{} {}, and was {:.4g} in {}", metric_,
                                         own_.zeros > 0 ? "has fallen to 0" : "is no longer reported", before, source);
    MetricRuling ruling = Ruling(v1::FINDING_SLOWER, note);
    ruling.wants_repeat = own_.passes < 2;
    return ruling;
  }

  // The finding is unspecified if the pairs give no answer, or none yet.
  MetricRuling ByPairs(const OldSide& old_side, double accepted) const {
    const std::vector<double> worsenings = turns_.Worsenings(old_side.stage, name_, metric_, rule_);
    std::vector<double> net;
    v1::Finding finding = v1::FINDING_UNSPECIFIED;
    // Later pairs were run for other metrics. Looking at them too would give this one a second chance of an alarm.
    while (finding == v1::FINDING_UNSPECIFIED && net.size() < worsenings.size()) {
      net.push_back(worsenings[net.size()] - accepted);
      finding = TestPairs(net, rule_.tolerance(), tests_);
    }
    MetricRuling ruling = Ruling(finding);
    if (finding == v1::FINDING_UNSPECIFIED) {
      const Readings old = turns_.ReadingsOf(old_side.stage, name_, metric_);
      const bool lacks_metric = old.passes > 0 && old.all.empty();
      if (old_side.obstacle.empty() && !lacks_metric && !old.AreFutile() && !own_.AreFutile()) {
        ruling.turn = turns_.Next(old_side.stage);
      }
      return ruling;
    }
    const v1::Estimate estimate = EstimateOf(std::span(worsenings).first(net.size()), rule_);
    *ruling.measurement.mutable_pairs() = estimate;
    ruling.measurement.set_accepted_change(rule_.ChangeOf(accepted));
    ruling.note = fmt::format("{}{} {} against {}", finding == v1::FINDING_TOO_NOISY ? "too noisy to tell: " : "",
                              metric_, DescribeEstimate(estimate, "pair"), old_side.name);
    if (accepted > 0) ruling.note += fmt::format(", of which {:+.1f}% is accepted", 100 * rule_.ChangeOf(accepted));
    return ruling;
  }

  std::string WhyNoPairs(const OldSide& old_side) const {
    if (!old_side.obstacle.empty()) return old_side.obstacle;
    const Readings old = turns_.ReadingsOf(old_side.stage, name_, metric_);
    if (old.all.empty() && old.passes > 0) return old_side.name + " gives no such value";
    return old.failures > old.all.size() ? fmt::format("the code of {} fails", old_side.name)
                                         : "its pairs were not completed";
  }

  MetricRuling AgainstRun(const OldSide& old_side) const {
    const Readings old = turns_.ReadingsOf(old_side.stage, name_, metric_);
    if (own_.all.empty() && !old.all.empty()) return Vanished(old.all.back().value, old_side.name);
    MetricRuling ruling = ByPairs(old_side, reference_.accepted);
    const bool is_new = old.all.empty() && (old.passes > 0 || old_side.stage == OldSide::kNoStage);
    if (ruling.measurement.finding() != v1::FINDING_UNSPECIFIED || own_.all.empty() || is_new) return ruling;
    ruling.measurement.set_finding(v1::FINDING_NOT_COMPARED);
    ruling.note = fmt::format("{} is not compared, as {}", metric_, WhyNoPairs(old_side));
    ruling.is_missing = old.failures <= old.all.size();
    return ruling;
  }

  double WorseningOn(const v1::Level& level, const Readings::Reading& reading) const {
    return rule_.Worsening(ValueOn(level, std::string(reading.machine)), reading.value);
  }

  MetricRuling AgainstLevel(const v1::Level& level) const {
    if (own_.all.empty() && !reference_.is_required) return Ruling(v1::FINDING_UNSPECIFIED);
    MetricRuling ruling =
        own_.all.empty() ? Vanished(level.value(), fmt::format("job {}", level.job_id())) : AgainstLevelValue(level);
    *ruling.measurement.mutable_level() = level;
    return ruling;
  }

  MetricRuling AgainstLevelValue(const v1::Level& level) const {
    const double first = WorseningOn(level, own_.all.front());
    const bool is_suspect = Exceeds(first, level.band()) || reference_.slow_since != 0 || background_.is_sampled ||
                            RestsOnDoubtfulMachine(level);
    if (!is_suspect && !Exceeds(first, InnerBand(level, rule_))) return Ruling(v1::FINDING_STEADY);
    const OldSide old_side = background_.old_side_in(static_cast<JobId>(level.job_id()));
    if (!is_suspect && old_side.needs_build) return Ruling(v1::FINDING_STEADY);

    MetricRuling paired = ByPairs(old_side, 0);
    v1::Measurement& measurement = paired.measurement;
    if (measurement.finding() == v1::FINDING_UNSPECIFIED) {
      MetricRuling ruling = ByHistory(level, WhyNoPairs(old_side));
      ruling.turn = paired.turn;
      ruling.is_missing |= paired.turn && reference_.is_known_slow;
      return ruling;
    }
    if (measurement.finding() == v1::FINDING_STEADY) CheckMachine(level, old_side, paired);
    // Noise is no recovery.
    if (measurement.finding() == v1::FINDING_TOO_NOISY && reference_.is_known_slow &&
        Exceeds(rule_.WorseningOf(measurement.pairs().change()), rule_.tolerance())) {
      measurement.set_finding(v1::FINDING_SLOWER);
    }
    return paired;
  }

  // A machine's own level must not hide a slowdown that came as the machine recovered.
  bool RestsOnDoubtfulMachine(const v1::Level& level) const {
    const Readings::Reading& first = own_.all.front();
    const double band = InnerBand(level, rule_);
    return level.machines().contains(std::string(first.machine)) &&
           Exceeds(rule_.Worsening(level.value(), first.value), band) &&
           (std::ranges::count(level.unconfirmed_machines(), first.machine) > 0 ||
            Exceeds(-WorseningOn(level, first), band));
  }

  // For two sides that are alike.
  void CheckMachine(const v1::Level& level, const OldSide& old_side, MetricRuling& ruling) const {
    const Readings old = turns_.ReadingsOf(old_side.stage, name_, metric_);
    const std::string& machine = ruling.measurement.machine();
    const auto is_off = [&](const Readings& side) {
      return side.all.back().machine == machine &&
             Exceeds(rule_.Worsening(level.value(), side.MedianOnLastMachine()), InnerBand(level, rule_));
    };
    if (!is_off(old) || !is_off(own_)) return;
    ruling.measurement.set_finding(v1::FINDING_MACHINE_CHANGED);
    ruling.measurement.set_old_value(old.MedianOnLastMachine());
    ruling.note =
        fmt::format("the machine {} has changed: the code of {} now gives {}={:.4g} there, and gave {:.4g}; {}",
                    machine, old_side.name, metric_, old.MedianOnLastMachine(), level.value(), ruling.note);
  }

  MetricRuling ByHistory(const v1::Level& level, const std::string& why) const {
    const Readings::Reading best =
        std::ranges::min(own_.all, {}, [&](const Readings::Reading& one) { return WorseningOn(level, one); });
    const double worsening = WorseningOn(level, best);
    MetricRuling ruling = Ruling(v1::FINDING_STEADY);
    ruling.measurement.set_value(best.value);
    ruling.measurement.set_machine(std::string(best.machine));
    if (!Exceeds(worsening, level.band())) return ruling;
    ruling.wants_repeat = own_.all.size() < 2;
    const bool would_fail = Exceeds(worsening, level.limit()) || reference_.is_known_slow;
    const bool is_slower = would_fail && !ruling.wants_repeat;
    ruling.is_missing = would_fail && ruling.wants_repeat;
    ruling.measurement.set_finding(is_slower ? v1::FINDING_SLOWER : v1::FINDING_SUSPECT);
    ruling.note = fmt::format("{}{} is {:.4g}, {:+.0f}% on the {:.4g} of job {}, by history alone, as {}",
                              is_slower ? "" : "suspect: ", metric_, best.value, 100 * rule_.ChangeOf(worsening),
                              ValueOn(level, std::string(best.machine)), level.job_id(), why);
    return ruling;
  }

  const Turns& turns_;
  const MetricBackground& background_;
  const std::string& name_;
  const std::string& metric_;
  const Metric& rule_;
  size_t tests_;
  Readings own_;
  Reference reference_;
};

Assessment AssessmentOf(std::vector<MetricRuling> rulings) {
  std::ranges::stable_sort(rulings, std::greater(), &MetricRuling::Urgency);
  const MetricRuling& worst = rulings.front();
  Assessment assessment = {worst.is_missing ? v1::VERDICT_MISSING : v1::VERDICT_OK};
  if (worst.measurement.finding() == v1::FINDING_SLOWER) assessment.verdict = v1::VERDICT_SLOWER;
  Names notes;
  for (MetricRuling& ruling : rulings) {
    if (!ruling.note.empty() && notes.size() < kMaxNotesOfCase) notes.push_back(ruling.note);
    assessment.is_suspect |= assessment.verdict == v1::VERDICT_OK && IsInDoubt(ruling.measurement.finding());
    assessment.measurements.push_back(std::move(ruling.measurement));
  }
  assessment.note = absl::StrJoin(notes, "; ");
  return assessment;
}

size_t CountJudgedValues(std::span<const Turn> turns, const MetricBackground& background) {
  size_t most = 1;
  for (const Turn& turn : turns) {
    size_t values = 0;
    for (const v1::Case& row : turn.cases) {
      for (const auto& [metric, rule] : background.metrics) values += row.metrics().count(metric);
    }
    most = std::max(most, values);
  }
  return most;
}

}  // namespace

void Reference::Follow(const Point& last) {
  slow_since = last.is_accepted ? 0 : static_cast<JobId>(last.measurement.since_job_id());
  is_known_slow = slow_since != 0 && (slow_since != last.job || last.measurement.has_pairs());
}

MetricJudgement JudgeMetrics(std::span<const Turn> turns, const MetricBackground& background) {
  MetricJudgement judgement;
  const Turns all(turns);
  // The job's other tasks are taken to have as many as this one.
  const size_t tests = background.tasks_in_job * CountJudgedValues(turns, background);
  for (const std::string_view passed : all.passed_cases()) {
    const std::string name(passed);
    std::vector<MetricRuling> rulings;
    for (const auto& [metric, rule] : background.metrics) {
      std::optional<MetricRuling> ruling = MetricJudge(all, background, name, metric, tests).Rule();
      if (!ruling) continue;
      if (!judgement.turn) judgement.turn = ruling->turn;
      judgement.wants_repeat |= ruling->wants_repeat;
      if (ruling->measurement.has_value() || !ruling->turn) rulings.push_back(std::move(*ruling));
    }
    if (!rulings.empty()) judgement.cases[name] = AssessmentOf(std::move(rulings));
  }
  return judgement;
}

}  // namespace harrow::verdict

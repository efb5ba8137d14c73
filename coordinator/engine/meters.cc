#include "coordinator/engine/meters.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <map>

#include "common/model/words.h"

namespace harrow::engine {
namespace {

prometheus::Family<prometheus::Counter>& Counters(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

// Each is there from the start, or its first increase would go unseen.
template <typename Enum>
std::map<Enum, prometheus::Counter*> OneForEach(prometheus::Family<prometheus::Counter>& family, const char* label,
                                                std::initializer_list<Enum> values) {
  std::map<Enum, prometheus::Counter*> counters;
  for (const Enum value : values) counters[value] = &family.Add({{label, Word(value)}});
  return counters;
}

prometheus::Histogram& Seconds(prometheus::Registry& registry, const char* name, const char* help,
                               const std::vector<double>& bounds) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add({}, bounds);
}

}  // namespace

struct Meters::Parts {
  prometheus::Registry registry;
  prometheus::Histogram& commits =
      Seconds(registry, "harrow_commit_duration_seconds", "How long a commit takes, with its sync.",
              {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10});
  prometheus::Counter& failed_commits =
      Counters(registry, "harrow_commit_failures_total", "Transactions that could not be stored.").Add({});
  prometheus::Histogram& waits =
      Seconds(registry, "harrow_task_wait_seconds", "From when a task's run could start until the task did.",
              {0.1, 1, 10, 60, 300, 900, 1800, 3600, 7200, 14400, 28800, 57600});
  std::map<v1::Outcome, prometheus::Counter*> outcomes =
      OneForEach(Counters(registry, "harrow_attempts_total", "Tasks' attempts that have ended."), "outcome",
                 {v1::OUTCOME_PASS, v1::OUTCOME_FAIL, v1::OUTCOME_SKIP, v1::OUTCOME_TIMEOUT, v1::OUTCOME_CRASH,
                  v1::OUTCOME_ERROR, v1::OUTCOME_NOT_RUN});
  std::map<v1::State, prometheus::Counter*> endings =
      OneForEach(Counters(registry, "harrow_jobs_ended_total", "Jobs that have ended, less imports."), "state",
                 {v1::STATE_PASSED, v1::STATE_FAILED, v1::STATE_INCOMPLETE, v1::STATE_CANCELLED});
};

Meters::Meters() : parts_(std::make_unique<Parts>()) {}

Meters::~Meters() = default;

void Meters::Count(const Readings& readings) {
  for (const absl::Duration wait : readings.waits) parts_->waits.Observe(absl::ToDoubleSeconds(wait));
  for (const v1::Outcome outcome : readings.outcomes) parts_->outcomes.at(outcome)->Increment();
  for (const v1::State state : readings.endings) parts_->endings.at(state)->Increment();
}

void Meters::CountCommit(absl::Duration took) { parts_->commits.Observe(absl::ToDoubleSeconds(took)); }

void Meters::CountFailedCommit() { parts_->failed_commits.Increment(); }

std::string Meters::Text() const { return prometheus::TextSerializer().Serialize(parts_->registry.Collect()); }

}  // namespace harrow::engine

#include "coordinator/judging/reruns.h"

#include <algorithm>

#include "common/model/words.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/task.h"

namespace harrow::judging {
namespace {

Names ImplicatedDevices(const std::vector<store::AttemptRecord>& attempts) {
  Names devices = attempts.back().peers;
  devices.push_back(attempts.back().device);
  for (const store::AttemptRecord& attempt : attempts) {
    if (attempt.is_voided || !IsFailure(attempt.outcome)) continue;
    std::erase_if(devices, [&](const std::string& id) {
      return attempt.agent != attempts.back().agent ||
             (id != attempt.device && std::ranges::count(attempt.peers, id) == 0);
    });
  }
  return devices;
}

}  // namespace

scheduler::Rerun RerunOf(store::Database& db, TaskId task) {
  const std::vector<store::AttemptRecord> attempts = store::AttemptsOf(db, task);
  const scheduler::Waiting waiting = planning::AsWaiting(store::AsQueued(db, task));
  // Only a first attempt shares a card, so no other is ever in doubt for that.
  scheduler::Rerun rerun = {.task = task, .expected = waiting.expected, .size = waiting.size.Unshared()};
  if (attempts.back().is_voided && attempts.back().WasShared()) return rerun;
  rerun.last = {attempts.back().agent, attempts.back().device};
  rerun.last_peers = attempts.back().peers;
  rerun.implicated = ImplicatedDevices(attempts);
  rerun.was_lost = attempts.back().is_lost;
  rerun.is_alone = std::ranges::count_if(attempts, &store::AttemptRecord::is_lost) >= verdict::kLossesBeforeAlone;
  const auto answer = std::ranges::find_if(attempts.rbegin(), attempts.rend(), [](const store::AttemptRecord& attempt) {
    return !attempt.IsOpen() && !IsMissing(attempt.outcome) && !attempt.is_voided;
  });
  if (answer != attempts.rend()) {
    const store::AttemptContext context = store::ContextOf(db, answer->row);
    rerun.like = scheduler::FactsOf(answer->agent, context.labels, context.device);
  }
  return rerun;
}

}  // namespace harrow::judging

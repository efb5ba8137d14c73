#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "coordinator/engine/live.h"
#include "coordinator/judging/task_judge.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/attempts.h"

// Keeps each device's streak of failures, and decides what should happen to the device. devices.h carries that out.
namespace harrow::engine {

struct DeviceDecision {
  enum class Action : std::uint8_t {
    // Its streak has changed.
    kUpdateStanding,
    // Repeat `task` on another device.
    kAskForOpinion,
    kSuspect,
    // The probe showed nothing either way.
    kRepeatProbe,
    // It failed one beside other cards that may be at fault.
    kPostponeProbe,
    kQuarantine,
    kExtendQuarantine,
    kBeginProbation,
    // It has failed its probation.
    kQuarantineAgain,
    kVoidFailures,
    kRestore,
  };

  Action action = Action::kUpdateStanding;
  scheduler::Place place;
  std::string reason;
  TaskId task = 0;
};

// In the order in which to carry them out.
using DeviceDecisions = std::vector<DeviceDecision>;

// For an attempt that has just ended. It also stores the streaks that the attempt adds to or ends.
DeviceDecisions WeighAttempt(Live& live, const scheduler::Lease& lease, const store::AttemptRecord& attempt,
                             const v1::Report& report, const judging::Ruling& ruling);

// For what an agent has seen for itself.
DeviceDecisions WeighTroubles(const Live& live, const std::string& agent,
                              const google::protobuf::RepeatedPtrField<v1::DeviceTrouble>& troubles);

}  // namespace harrow::engine

#pragma once

#include <string>

#include "coordinator/farm/live.h"

// Taking devices out and putting them back. Callers then let jobs advance.
namespace harrow::farm {

// From the database, after a restart or when an agent may have been replaced.
void LoadStandings(Live& live);
// Tells the scheduler how the device stands now.
void UpdateStanding(Live& live, const scheduler::Place& place);

void MarkSuspect(Live& live, const scheduler::Place& place, const std::string& reason);
// The farm's own decisions, which go into the audit trail. Such a quarantine ends with a probe that passes.
void QuarantineOnEvidence(Live& live, const scheduler::Place& place, const std::string& reason);
void RestoreOnEvidence(Live& live, const scheduler::Place& place, const std::string& reason);

void Quarantine(Live& live, const store::AilingDevice& device);
void Restore(Live& live, const scheduler::Place& place);

// In the runs that have not ended. Their tasks are judged again without those attempts, and rerun if need be.
void VoidFailuresOf(Live& live, const scheduler::Place& place);

// Gives up on work that has had only quarantined devices for too long.
void AbandonStrandedStages(Live& live);

}  // namespace harrow::farm

#include "coordinator/scheduler/scheduler.h"

#include <algorithm>
#include <utility>

namespace harrow::scheduler {
namespace {

bool HoldsStage(const Lease& lease) {
  return lease.stage != 0 && lease.purpose != Purpose::kPrepare && lease.purpose != Purpose::kRetrial;
}

void AddTenants(const Lease& lease, Host& host) {
  for (const auto& [agent, device] : lease.Places()) {
    host.tenants.push_back({lease.attempt, device, lease.share, lease.granted_at, lease.expected});
  }
}

}  // namespace

Scheduler::Scheduler(absl::Duration lease_timeout, absl::Duration ageing, std::function<AttemptId()> new_attempt_id)
    : lease_timeout_(lease_timeout), new_attempt_id_(std::move(new_attempt_id)), turns_(ageing) {}

void Scheduler::AddStage(StageSpec spec, std::vector<Waiting> tasks) {
  Stage& stage = stages_[spec.id];
  stage.spec = std::move(spec);
  if (stage.claim == nullptr) stage.claim = &turns_.Join(stage.spec, &stage);
  stage.fresh = Backlog(std::move(tasks));
  stage.rerun_time = stage.fresh.empty() ? kUnknownTime : stage.fresh.Longest();
  idle_may_have_work_ = true;
}

void Scheduler::AddTask(StageId stage, const Waiting& task) {
  stages_.at(stage).fresh.Add(task);
  idle_may_have_work_ = true;
}

void Scheduler::EnqueueRerun(StageId stage, Rerun rerun) {
  stages_.at(stage).reruns.push_back(std::move(rerun));
  idle_may_have_work_ = true;
}

void Scheduler::EnqueueRerunAt(StageId stage, Rerun rerun, absl::Time time) {
  ++stages_.at(stage).paused_tasks;
  paused_reruns_.emplace(time, PausedRerun{stage, std::move(rerun)});
}

bool Scheduler::IsDrained(StageId stage) const {
  const Stage& found = stages_.at(stage);
  return found.fresh.empty() && found.reruns.empty() && found.running_tasks == 0 && found.paused_tasks == 0;
}

std::vector<Lease> Scheduler::RemoveStage(StageId stage) {
  std::vector<Lease> ended;
  for (const auto& [attempt, lease] : leases_) {
    if (lease.stage == stage) ended.push_back(lease);
  }
  for (const Lease& lease : ended) End(lease.attempt);
  for (const auto& [agent, host] : hosts_) {
    CancelReservations(agent, [&](const Reservation& reservation) { return reservation.stage == stage; });
  }
  std::erase_if(paused_reruns_, [&](const auto& entry) { return entry.second.stage == stage; });
  std::erase_if(kept_devices_, [&](const PausedRerun& turn) { return turn.stage == stage; });
  idle_may_have_work_ = true;
  turns_.Leave(*stages_.at(stage).claim, &stages_.at(stage));
  stages_.erase(stage);
  return ended;
}

Scheduler::Differences Scheduler::Connect(const std::string& agent, std::vector<DeviceFacts> devices,
                                          const std::set<std::pair<AttemptId, std::string>>& held, absl::Time now) {
  Differences differences;
  CancelReservations(agent);
  Host host = {.online = true, .last_heard = now};
  for (const Lease& lease : LeasesOf(agent)) {
    if (!held.contains({lease.attempt, lease.place.device})) differences.absent.push_back(lease);
    AddTenants(lease, host);
  }
  for (const auto& [attempt, device] : held) {
    if (leases_.contains(attempt)) continue;
    if (std::ranges::count(differences.ended, attempt) == 0) differences.ended.push_back(attempt);
    // What it holds of the device is not known, so nothing joins it.
    host.tenants.push_back({.attempt = attempt, .device = device});
  }
  hosts_[agent] = std::move(host);
  SetDevices(agent, std::move(devices));
  return differences;
}

void Scheduler::SetDevices(const std::string& agent, std::vector<DeviceFacts> devices) {
  CancelReservations(agent);
  Host& host = hosts_.at(agent);
  for (DeviceFacts& device : devices) {
    freed_.insert({agent, device.id});
    host.devices[device.id] = std::move(device);
  }
  idle_may_have_work_ = true;
}

void Scheduler::Disconnect(const std::string& agent) {
  if (const auto host = hosts_.find(agent); host != hosts_.end()) host->second.online = false;
  CancelReservations(agent);
  // Reruns and prepares that waited for this host must now go elsewhere.
  idle_may_have_work_ = true;
}

void Scheduler::Renew(const std::string& agent, absl::Time now) {
  Host& host = hosts_[agent];
  host.last_heard = now;
  if (host.closes_at == absl::InfiniteFuture()) return;
  // It may no longer have time for the work that other devices were leaving to it.
  const auto has_reruns = [](const auto& entry) { return !entry.second.reruns.empty(); };
  if (!standings_.empty() || std::ranges::any_of(stages_, has_reruns)) idle_may_have_work_ = true;
}

void Scheduler::RenewAll(absl::Time now) {
  for (auto& [agent, host] : hosts_) host.last_heard = now;
}

void Scheduler::Expect(const std::string& agent, absl::Time now) { hosts_.try_emplace(agent, Host{.last_heard = now}); }

std::vector<Scheduler::Expiry> Scheduler::Expire(absl::Time now) {
  std::vector<Expiry> expired;
  for (const auto& [agent, host] : hosts_) {
    if (now - host.last_heard >= lease_timeout_) expired.push_back({.agent = agent});
  }
  for (auto& [agent, leases] : expired) leases = Forget(agent);
  return expired;
}

std::vector<Lease> Scheduler::Forget(const std::string& agent) {
  std::vector<Lease> leases = LeasesOf(agent);
  for (const Lease& lease : leases) End(lease.attempt);
  for (auto& [job, environments] : environments_) {
    for (auto& [environment, hosts] : environments) {
      const auto host = hosts.find(agent);
      if (host != hosts.end() && host->second == Preparation::kReady) hosts.erase(host);
    }
  }
  CancelReservations(agent);
  hosts_.erase(agent);
  idle_may_have_work_ = true;
  return leases;
}

bool Scheduler::IsOnline(const std::string& agent) const { return hosts_.contains(agent) && hosts_.at(agent).online; }

bool Scheduler::MayHaveRoom(const Place& place) const {
  const auto host = hosts_.find(place.agent);
  return host != hosts_.end() && IsOpen(place.agent, host->second) && host->second.devices.contains(place.device) &&
         !host->second.IsTaken(place.device);
}

bool Scheduler::Holds(const std::string& agent, const AttemptId& attempt) const {
  return hosts_.contains(agent) && std::ranges::count(hosts_.at(agent).tenants, attempt, &Tenant::attempt) > 0;
}

bool Scheduler::CanProbe(const Place& place) const {
  return MayHaveRoom(place) && hosts_.at(place.agent).IsEmpty(place.device) && !taken_whole_.contains(place.agent) &&
         !occupied_.contains(place);
}

Lease Scheduler::GrantProbe(Lease probe, absl::Time now) { return Grant(std::move(probe), now); }

Lease Scheduler::Grant(Lease lease, absl::Time now) {
  if (lease.attempt.empty()) lease.attempt = new_attempt_id_();
  lease.granted_at = now;
  if (lease.stage != 0) stages_.at(lease.stage).claim->held += lease.portion;
  Host& host = hosts_[lease.place.agent];
  AddTenants(lease, host);
  if (lease.task && !host.first_task_at) host.first_task_at = now;
  if (HoldsStage(lease)) ++stages_.at(lease.stage).running_tasks;
  if (lease.purpose == Purpose::kPrepare) SetPreparation(lease, Preparation::kUnderWay);
  if (lease.is_alone) taken_whole_.insert(lease.place.agent);
  opinions_under_way_.insert(lease.after.begin(), lease.after.end());
  return leases_[lease.attempt] = lease;
}

void Scheduler::Restore(Lease lease, absl::Time now) {
  Expect(lease.place.agent, now);
  Grant(std::move(lease), now);
}

std::optional<Lease> Scheduler::Release(const std::string& agent, const AttemptId& attempt, absl::Time now,
                                        uint32_t excess_mib) {
  const auto host = hosts_.find(agent);
  if (host == hosts_.end()) return std::nullopt;
  std::erase_if(host->second.tenants, [&](const Tenant& tenant) {
    if (tenant.attempt != attempt) return false;
    freed_.insert({agent, tenant.device});
    if (tenant.share) host->second.excess_mib[tenant.device] = excess_mib;
    // This device may be out by now, and then is offered nothing.
    if (const Reservation* reservation = host->second.ReservationOf(tenant.device)) {
      freed_.insert({agent, reservation->first});
    }
    return true;
  });
  const auto lease = leases_.find(attempt);
  if (lease == leases_.end() || lease->second.place.agent != agent) return std::nullopt;
  if (lease->second.stage != 0) {
    absl::Time& yields_until = stages_.at(lease->second.stage).claim->yields_until;
    yields_until = std::max(yields_until, now + (now - lease->second.granted_at));
  }
  return End(attempt);
}

Lease Scheduler::End(const AttemptId& attempt) {
  Lease lease = std::move(leases_.extract(attempt).mapped());
  if (lease.stage != 0) stages_.at(lease.stage).claim->held -= lease.portion;
  if (HoldsStage(lease)) --stages_.at(lease.stage).running_tasks;
  if (lease.purpose == Purpose::kPrepare) SetPreparation(lease, Preparation::kNone);
  if (lease.is_alone) taken_whole_.erase(lease.place.agent);
  for (const Place& place : lease.after) opinions_under_way_.erase(opinions_under_way_.find(place));
  if (lease.is_alone || !lease.after.empty()) idle_may_have_work_ = true;
  return lease;
}

std::vector<Lease> Scheduler::LeasesOf(const std::string& agent) const {
  std::vector<Lease> leases;
  const auto host = hosts_.find(agent);
  if (host == hosts_.end()) return leases;
  for (const Tenant& tenant : host->second.tenants) {
    const auto lease = leases_.find(tenant.attempt);
    if (lease != leases_.end() && lease->second.place == Place{agent, tenant.device}) leases.push_back(lease->second);
  }
  return leases;
}

}  // namespace harrow::scheduler

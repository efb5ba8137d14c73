#include "coordinator/engine/agents.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/program/version.h"
#include "coordinator/engine/attempts.h"
#include "coordinator/engine/device_health.h"
#include "coordinator/engine/devices.h"
#include "coordinator/engine/jobs.h"
#include "coordinator/engine/probes.h"
#include "coordinator/engine/reports.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/access/audit.h"
#include "coordinator/store/access/tokens.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/overview/usage.h"

namespace harrow::engine {
namespace {

absl::Duration HeartbeatInterval(const Live& live) {
  return std::min(live.timeouts.lease_timeout / 5, absl::Seconds(15));
}

// Another process under the same name is a successor if the first has fallen silent, and a copy if it still answers.
void CheckIsAlone(const Live& live, const std::string& agent, const v1::Hello& hello) {
  constexpr absl::Duration kTimeInTransit = absl::Seconds(1);
  const auto first = live.sessions.find(agent);
  if (first == live.sessions.end() || first->second.hello.instance() == hello.instance()) return;
  const absl::Duration silence = live.steady_now - first->second.heard_at;
  if (silence > 2 * HeartbeatInterval(live)) return;
  if (silence + kTimeInTransit > FromProto(hello.uptime())) {
    throw Unavailable("another process is connected as agent {}, and has yet to show whether it still runs", agent);
  }
  log::Warning("a second process is turned away as agent {}; was its data directory copied?", agent);
  throw Aborted(
      "another process is running as agent {}, so one data directory is a copy of the other; give this one a join "
      "token of its own from `harrow agent add NAME`",
      agent);
}

void OnHello(Live& live, const std::string& agent, const std::shared_ptr<AgentLink>& link, const v1::Hello& hello) {
  DisconnectAgent(live, agent, Unavailable("it has opened another stream"));
  live.sessions[agent] = {.link = link, .hello = hello, .heard_at = live.steady_now};
  store::SetAgentOnline(live.db, agent, hello, live.now);
  store::OpenOnlineSpans(live.db, agent, hello, live.now);
  store::SetCondition(live.db, agent, hello.condition());
  log::Info("agent {} is online with {}", agent, Count(hello.devices_size(), "device"));

  v1::WorkResponse welcome;
  welcome.mutable_welcome()->set_name(agent);
  *welcome.mutable_welcome()->mutable_heartbeat_interval() = ToProto(HeartbeatInterval(live));
  for (const std::string& folder : live.private_folders) welcome.mutable_welcome()->add_private_folders(folder);
  for (const std::string& backup : store::ManualBackups(live.db)) {
    welcome.mutable_welcome()->add_private_folders(backup);
  }
  live.Send(agent, std::move(welcome));

  std::set<std::pair<AttemptId, std::string>> held;
  for (const auto& attempt : hello.held()) {
    for (const std::string& device : attempt.device_ids()) held.emplace(attempt.attempt_id(), device);
  }
  const auto [absent, ended] = live.scheduler.Connect(agent, scheduler::FactsOf(agent, hello), held, live.steady_now);
  if (hello.has_time_left()) live.scheduler.SetClosingTime(agent, live.steady_now + FromProto(hello.time_left()));
  if (hello.has_time_worked()) live.scheduler.SetFirstTaskTime(agent, live.steady_now - FromProto(hello.time_worked()));
  ApplyAgentRecord(live, store::LoadAgent(live.db, agent));
  for (const AttemptId& attempt : ended) SendStop(live, agent, attempt);
  for (const scheduler::Lease& lease : absent) {
    const std::optional<store::AttemptRecord> attempt = store::FindAttempt(live.db, lease.attempt);
    if (attempt && attempt->instance == hello.instance()) {
      SendAssignment(live, lease, *attempt);
    } else {
      live.scheduler.Release(agent, lease.attempt, live.steady_now);
      EndLostAttempt(live, lease, fmt::format("agent {} restarted and has no record of the attempt", agent));
    }
  }
  CarryOut(live, WeighTroubles(live, agent, hello.condition().troubles()));
  live.has_news_for_all_jobs = true;
}

void OnCondition(Live& live, const std::string& agent, const v1::Condition& condition) {
  store::SetCondition(live.db, agent, condition);
  ApplyAgentRecord(live, store::LoadAgent(live.db, agent));
  CarryOut(live, WeighTroubles(live, agent, condition.troubles()));
  AdvanceAllJobs(live);
}

bool IsCurrentStream(const Live& live, const std::string& agent, const AgentLink& link) {
  const auto session = live.sessions.find(agent);
  return session != live.sessions.end() && session->second.link.get() == &link;
}

}  // namespace

void CheckHello(const Live& live, const std::string& agent, const v1::Hello& hello) {
  if (hello.protocol() != kAgentProtocol) {
    log::Warning("agent {} ({}) is turned away: it speaks protocol {}, and this coordinator speaks {}", agent,
                 Printable(hello.version()), hello.protocol(), kAgentProtocol);
    throw FailedPrecondition(
        "this agent ({}) speaks protocol {}, and the coordinator ({}) speaks {}; upgrade the older one",
        Printable(hello.version()), hello.protocol(), kVersion, kAgentProtocol);
  }
  // It may have been removed since its token was checked.
  store::LoadAgent(live.db, agent);
  CheckIsAlone(live, agent, hello);
}

void OnAgentRequest(Live& live, const std::string& agent, const std::shared_ptr<AgentLink>& link,
                    const v1::WorkRequest& request) {
  if (request.has_hello()) {
    OnHello(live, agent, link, request.hello());
  } else if (IsCurrentStream(live, agent, *link)) {
    live.sessions.at(agent).heard_at = live.steady_now;
    live.scheduler.Renew(agent, live.steady_now);
    if (request.has_report()) OnReport(live, agent, request.report());
    if (request.has_condition()) OnCondition(live, agent, request.condition());
    if (request.has_leaving()) live.scheduler.Disconnect(agent);
  }
}

void OnStreamEnded(Live& live, const std::string& agent, const AgentLink& link) {
  if (IsCurrentStream(live, agent, link)) DisconnectAgent(live, agent, Unavailable("its stream ended"));
}

void DisconnectAgent(Live& live, const std::string& agent, const Error& reason) {
  const auto session = live.sessions.extract(agent);
  if (!session) return;
  session.mapped().link->Close(reason);
  live.scheduler.Disconnect(agent);
  store::SetAgentOffline(live.db, agent, live.now);
  store::CloseOnlineSpans(live.db, agent, live.now);
  log::Info("agent {} is offline: {}", agent, reason.what());
}

void DismissAgent(Live& live, const std::string& agent, const Error& reason) {
  store::DeleteAgent(live.db, agent);
  for (const v1::Role role : {v1::ROLE_JOIN, v1::ROLE_AGENT}) store::DeleteToken(live.db, agent, role);
  DisconnectAgent(live, agent, reason);
  ForgetDevices(live, agent);
  for (const scheduler::Lease& lease : live.scheduler.Forget(agent)) EndWithdrawnAttempt(live, lease, reason.what());
  AdvanceAllJobs(live);
}

void ApplyAgentRecord(Live& live, const store::AgentRecord& record) {
  const std::string& agent = record.name;
  live.scheduler.SetResting(agent, !record.drain_reason.empty() || !record.pause_reason.empty());
  const auto session = live.sessions.find(agent);
  if (session == live.sessions.end()) return;
  *session->second.hello.mutable_labels() = record.hello.labels();
  live.scheduler.SetDevices(agent, scheduler::FactsOf(agent, session->second.hello));
  live.scheduler.SetOccupied(agent, KeysOf(record.occupied_devices));
}

void ExpireLeases(Live& live) {
  const auto expired = live.scheduler.Expire(live.steady_now);
  for (const auto& [agent, leases] : expired) {
    const std::string reason =
        fmt::format("agent {} was silent for {}", agent, HumanDuration(live.timeouts.lease_timeout));
    DisconnectAgent(live, agent, Unavailable("{}", reason));
    for (const scheduler::Lease& lease : leases) EndLostAttempt(live, lease, reason);
  }
  if (!expired.empty()) AdvanceAllJobs(live);
}

void AssignWork(Live& live) {
  while (std::exchange(live.has_news_for_all_jobs, false)) AdvanceAllJobs(live);
  CarryOut(live, StartProbes(live));
  for (const scheduler::Lease& lease : live.scheduler.Dispatch(live.steady_now)) StartAttempt(live, lease);
  for (const auto& [agent, tasks] : live.scheduler.TakeChangedReservations()) {
    store::SetReservations(live.db, agent, tasks);
  }
}

}  // namespace harrow::engine

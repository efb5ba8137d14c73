#include "coordinator/farm/fleet.h"

#include <algorithm>

#include "common/log.h"
#include "common/text.h"
#include "common/times.h"
#include "common/version.h"
#include "coordinator/farm/assignment.h"
#include "coordinator/farm/jobs.h"
#include "coordinator/farm/settle.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/secrets.h"

namespace harrow::farm {
namespace {

void SendAssignment(Live& live, const scheduler::Lease& lease, uint32_t number) {
  const ActiveStage& stage = live.stages.at(lease.stage);
  v1::WorkResponse message;
  v1::Assignment& assignment = *message.mutable_assignment() =
      lease.task ? TaskAssignment(stage.standards.suite, stage.setup, store::LoadTask(live.db, *lease.task))
                 : PrepareAssignment(stage.standards.suite, stage.setup);
  assignment.set_attempt_id(lease.attempt);
  assignment.add_device_ids(lease.place.device);
  assignment.set_job_id(stage.job);
  assignment.set_number(number);
  for (auto& [name, value] : *assignment.mutable_secrets()) value = store::FindSecret(live.db, name).value_or("");
  for (const auto& [job, deadline] : live.deadlines) assignment.add_active_jobs(job);
  live.Send(lease.place.agent, std::move(message));
}

void StartAttempt(Live& live, const scheduler::Lease& lease) {
  const ActiveStage& stage = live.stages.at(lease.stage);
  const v1::Hello& hello = live.sessions.at(lease.place.agent).hello;
  auto earlier = lease.task ? store::AttemptsOf(live.db, *lease.task)
                            : store::PreparesOf(live.db, stage.job, stage.setup.environment);
  if (!lease.task) std::erase_if(earlier, [&](const auto& attempt) { return attempt.agent != lease.place.agent; });
  const auto number = static_cast<uint32_t>(earlier.size() + 1);
  const std::string reason = earlier.empty() ? "planned"
                                             : fmt::format("after {} on {}/{}", Word(earlier.back().outcome),
                                                           earlier.back().agent, earlier.back().device);

  store::InsertAttempt(live.db,
                       {.id = lease.attempt,
                        .job = stage.job,
                        .stage = lease.stage,
                        .task = lease.task,
                        .number = number,
                        .agent = lease.place.agent,
                        .instance = hello.instance(),
                        .device = lease.place.device,
                        .started_at = live.now},
                       {.reason = reason,
                        .environment = stage.setup.environment,
                        .labels = Sorted(hello.labels()),
                        .device = *std::ranges::find(hello.devices(), lease.place.device, &v1::Device::id)});
  store::StartRun(live.db, stage.job, stage.standards.run, live.now);
  live.deadlines.try_emplace(stage.job, live.now + stage.job_timeout);
  SendAssignment(live, lease, number);
}

void OnHello(Live& live, const std::string& agent, const std::shared_ptr<AgentLink>& link, const v1::Hello& hello) {
  if (hello.protocol() != kAgentProtocol) {
    throw FailedPrecondition(
        "this agent ({}) speaks protocol {}, and the coordinator ({}) speaks {}; upgrade the older one",
        Printable(hello.version()), hello.protocol(), kVersion, kAgentProtocol);
  }
  if (live.sessions.contains(agent) && live.sessions.at(agent).hello.instance() == hello.instance()) {
    DisconnectAgent(live, agent, Unavailable("it has opened another stream"));
  }
  DisconnectAgent(live, agent,
                  Aborted("another process has connected as agent {}; give each its own `harrow agent add`", agent));
  live.sessions[agent] = {.link = link, .hello = hello};
  store::SetAgentOnline(live.db, agent, hello, live.now);
  log::Info("agent {} is online with {}", agent, Count(hello.devices_size(), "device"));

  v1::WorkResponse welcome;
  welcome.mutable_welcome()->set_name(agent);
  *welcome.mutable_welcome()->mutable_heartbeat_interval() =
      ToProto(std::min(live.lease_timeout / 5, absl::Seconds(15)));
  live.Send(agent, std::move(welcome));

  std::set<std::pair<AttemptId, std::string>> held;
  for (const auto& attempt : hello.held()) {
    for (const std::string& device : attempt.device_ids()) held.emplace(attempt.attempt_id(), device);
  }
  const auto [absent, ended] = live.scheduler.Connect(agent, scheduler::FactsOf(agent, hello), held, live.steady_now);
  for (const AttemptId& attempt : ended) SendStop(live, agent, attempt);
  for (const scheduler::Lease& lease : absent) {
    const std::optional<store::AttemptRecord> attempt = store::FindAttempt(live.db, lease.attempt);
    if (attempt && attempt->instance == hello.instance()) {
      SendAssignment(live, lease, attempt->number);
    } else {
      live.scheduler.Release(agent, lease.attempt);
      SettleLostAttempt(live, lease, fmt::format("agent {} restarted and has no record of the attempt", agent));
    }
  }
  AdvanceAllJobs(live);
}

void OnReport(Live& live, const std::string& agent, const v1::Report& report) {
  v1::WorkResponse acknowledgement;
  acknowledgement.mutable_acknowledgement()->set_attempt_id(report.attempt_id());
  live.Send(agent, std::move(acknowledgement));

  const std::optional<scheduler::Lease> lease = live.scheduler.Release(agent, report.attempt_id());
  if (!lease) return;
  SettleAttempt(live, *lease, report);
  if (!lease->task || live.scheduler.IsDrained(lease->stage) || live.scheduler.IsUnpreparable(lease->stage)) {
    AdvanceJob(live, live.stages.at(lease->stage).job);
  }
}

bool IsCurrentStream(const Live& live, const std::string& agent, const AgentLink& link) {
  const auto session = live.sessions.find(agent);
  return session != live.sessions.end() && session->second.link.get() == &link;
}

}  // namespace

void OnAgentRequest(Live& live, const std::string& agent, const std::shared_ptr<AgentLink>& link,
                    const v1::WorkRequest& request) {
  if (request.has_hello()) {
    OnHello(live, agent, link, request.hello());
  } else if (IsCurrentStream(live, agent, *link)) {
    live.scheduler.Renew(agent, live.steady_now);
    if (request.has_report()) OnReport(live, agent, request.report());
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
  log::Info("agent {} is offline: {}", agent, reason.what());
}

void ExpireLeases(Live& live) {
  const auto expired = live.scheduler.Expire(live.steady_now);
  for (const auto& [agent, leases] : expired) {
    const std::string reason = fmt::format("agent {} was silent for {}", agent, HumanDuration(live.lease_timeout));
    DisconnectAgent(live, agent, Unavailable("{}", reason));
    for (const scheduler::Lease& lease : leases) SettleLostAttempt(live, lease, reason);
  }
  if (!expired.empty()) AdvanceAllJobs(live);
}

void AssignWork(Live& live) {
  for (const scheduler::Lease& lease : live.scheduler.Dispatch()) StartAttempt(live, lease);
}

}  // namespace harrow::farm

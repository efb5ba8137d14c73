#include "tests/simulation/agent.h"

#include <algorithm>

#include "common/base/times.h"
#include "common/program/version.h"

namespace harrow::simulation {
namespace {

constexpr absl::Duration kGracePeriod = absl::Seconds(2);

v1::Report Answer(v1::Outcome outcome, const std::string& message) {
  v1::Report report;
  report.set_outcome(outcome);
  report.set_message(message);
  v1::Case& whole = *report.add_cases();
  whole.set_outcome(outcome);
  whole.set_message(message);
  return report;
}

v1::Report NoAnswer(const std::string& message) {
  v1::Report report;
  report.set_outcome(v1::OUTCOME_ERROR);
  report.set_transient(true);
  report.set_message(message);
  return report;
}

}  // namespace

Agent::Agent(World& world, const HostPlan& plan, Referee& referee, Dial dial)
    : world_(world), plan_(plan), referee_(referee), dial_(std::move(dial)), route_{.agent = plan.name} {}

void Agent::Start() {
  instance_ = world_.NewId();
  is_leaving_ = false;
  world_.Trace(name(), "starts as instance {}", instance_);
  for (auto& [attempt, entry] : spool_) {
    entry.is_forgotten = false;
    if (entry.report) continue;
    v1::Report report = NoAnswer("the agent died while the attempt ran");
    report.set_lost_with_host(true);
    Finish(attempt, std::move(report));
  }
  Connect();
}

void Agent::Connect() {
  if (is_leaving_) return;
  Connection::End<v1::WorkResponse> end;
  end.on_message = [this](const auto& connection, const v1::WorkResponse& response) {
    if (connection == connection_) OnResponse(response);
  };
  end.on_end = [this](const auto& connection, const Error& reason) {
    if (connection == connection_) OnStreamEnded(reason);
  };
  connection_ = dial_(route_, std::move(end));
  if (!connection_) {
    Later(world_.UpTo(absl::Seconds(2)), [this] { Connect(); });
    return;
  }
  Send(Greeting());
  for (auto& [attempt, entry] : spool_) {
    if (entry.report && !entry.is_forgotten) SendReport(entry);
  }
}

v1::WorkRequest Agent::Greeting() const {
  v1::WorkRequest request;
  v1::Hello& hello = *request.mutable_hello();
  hello.set_protocol(kAgentProtocol);
  hello.set_instance(instance_);
  hello.set_has_probe(plan_.has_probe);
  *hello.mutable_condition() = Condition();
  for (int card = 0; card < plan_.cards; ++card) {
    v1::Device& device = *hello.add_devices();
    device.set_id(CardId(card));
    device.set_card(card);
    device.set_vendor("nvidia");
    device.set_arch("sm_80");
    device.set_name("A100");
    if (plan_.is_old) continue;
    device.set_is_combinable(true);
    device.mutable_capacity()->set_card_mib(kCardMib);
    device.mutable_capacity()->set_host_mib(100'000);
    device.mutable_capacity()->set_millicores(8000);
  }
  for (const auto& [attempt, entry] : spool_) {
    if (entry.is_forgotten || world_.Has(Sabotage::kSecretiveAgent)) continue;
    v1::Hello::Held& held = *hello.add_held();
    held.set_attempt_id(attempt);
    *held.mutable_device_ids() = entry.assignment.device_ids();
  }
  return request;
}

v1::Condition Agent::Condition() const {
  v1::Condition condition;
  if (is_disk_full_) condition.set_pause_reason("the disk is full");
  return condition;
}

void Agent::Send(const v1::WorkRequest& request) {
  if (connection_) connection_->Request(request);
}

void Agent::SendReport(Entry& entry) {
  if (!connection_ || !entry.report) return;
  if (std::exchange(entry.was_sent, true)) {
    if (world_.Has(Sabotage::kTerseAgent)) return;
    world_.Note(name(), "a report is sent again");
  }
  v1::WorkRequest request;
  *request.mutable_report() = *entry.report;
  Send(request);
}

void Agent::KeepBeating(const std::shared_ptr<Connection>& connection, absl::Duration interval) {
  Later(interval, [this, connection, interval] {
    if (connection != connection_) return;
    v1::WorkRequest request;
    request.mutable_heartbeat();
    Send(request);
    KeepBeating(connection, interval);
  });
}

void Agent::OnResponse(const v1::WorkResponse& response) {
  if (response.has_welcome()) KeepBeating(connection_, FromProto(response.welcome().heartbeat_interval()));
  if (response.has_assignment()) Begin(response.assignment());
  if (response.has_stop()) StopProcess(response.stop().attempt_id());
  if (response.has_acknowledgement()) OnAcknowledgement(response.acknowledgement().attempt_id());
}

void Agent::OnAcknowledgement(const AttemptId& attempt) {
  referee_.OnAcknowledged(attempt);
  const auto entry = spool_.find(attempt);
  if (entry == spool_.end()) return;
  entry->second.is_forgotten = true;
  // An agent that dies before this finds the entry again, and reports it long after the first time.
  Later(world_.UpTo(absl::Milliseconds(500)), [this, attempt] { spool_.erase(attempt); });
}

void Agent::OnStreamEnded(const Error& reason) {
  world_.Trace(name(), "loses its stream: {}", reason.what());
  connection_.reset();
  if (reason.code() == absl::StatusCode::kAborted) {
    world_.Note(name(), "an agent is turned away by its predecessor's Hello");
    Leave();
  } else {
    Later(world_.UpTo(absl::Milliseconds(400)), [this] { Connect(); });
  }
}

void Agent::Begin(const v1::Assignment& assignment) {
  const AttemptId& attempt = assignment.attempt_id();
  if (spool_.contains(attempt)) return;
  spool_[attempt].assignment = assignment;
  referee_.OnProcessStart(name(), assignment);
  if (is_leaving_) StopProcess(attempt);
  MeetNeighbours(spool_.at(attempt));

  const bool is_on_dead_card = HasDeadCard(assignment);
  const absl::Duration longest = world_.Chance(10) ? 2 * kLeaseTimeout : absl::Seconds(4);
  Later(world_.UpTo(is_on_dead_card ? absl::Milliseconds(300) : longest), [this, assignment, is_on_dead_card] {
    const auto entry = spool_.find(assignment.attempt_id());
    if (entry == spool_.end() || entry->second.report) return;
    if (NatureOf(assignment.model()) == Nature::kKillsHost && !is_on_dead_card) {
      world_.Note(name(), "a model kills its host");
      LosePower();
    } else {
      v1::Report report = Execute(assignment);
      if (assignment.is_measured() && !plan_.is_old) *report.mutable_footprint() = FootprintOf(entry->second);
      Finish(assignment.attempt_id(), std::move(report));
    }
  });
}

bool Agent::HasDeadCard(const v1::Assignment& assignment) const {
  return std::ranges::any_of(assignment.device_ids(), [&](const std::string& card) { return IsDead(card); });
}

// If they hold more than the card has, any of them may be the one to fail.
void Agent::MeetNeighbours(Entry& newcomer) {
  std::vector<Entry*> tenants;
  for (auto& [attempt, entry] : spool_) {
    if (!entry.report && entry.assignment.device_ids(0) == newcomer.assignment.device_ids(0)) tenants.push_back(&entry);
  }
  if (tenants.size() < 2) return;
  world_.Note(name(), "a card is shared");
  uint32_t held_mib = 0;
  for (Entry* tenant : tenants) {
    tenant->was_shared = true;
    held_mib += HeldMib(tenant->assignment.model(), true);
  }
  if (held_mib > kCardMib) tenants[world_.IndexIn(tenants)]->is_crowded_out = true;
}

v1::Footprint Agent::FootprintOf(const Entry& entry) const {
  v1::Footprint footprint;
  footprint.set_was_shared(entry.was_shared && !world_.Has(Sabotage::kUnobservantAgent));
  if (!entry.was_shared) footprint.set_card_mib(HeldMib(entry.assignment.model(), false));
  return footprint;
}

v1::Report Agent::Execute(const v1::Assignment& assignment) {
  if (assignment.kind() == v1::ATTEMPT_KIND_PREPARE) {
    if (plan_.fails_prepares) return Answer(v1::OUTCOME_FAIL, "the build fails");
    environments_.insert(assignment.environment());
    return Answer(v1::OUTCOME_PASS, "built");
  }
  if (!assignment.environment().empty() && !environments_.contains(assignment.environment())) {
    world_.Note(name(), "an environment is missing");
    v1::Report report = NoAnswer("the environment is gone");
    report.set_environment_missing(true);
    return report;
  }
  if (HasDeadCard(assignment)) return Answer(v1::OUTCOME_FAIL, "the device does not answer");
  if (spool_.at(assignment.attempt_id()).is_crowded_out) {
    world_.Note(name(), "a task is crowded out of its card");
    return Answer(world_.Chance(50) ? v1::OUTCOME_FAIL : v1::OUTCOME_TIMEOUT, std::string(kCrowdedOut));
  }
  if (assignment.kind() == v1::ATTEMPT_KIND_TASK && world_.Mishap(2)) {
    v1::Report report = NoAnswer("exit code 75");
    report.set_asked_to_try_again(true);
    return report;
  }
  return NatureOf(assignment.model()) == Nature::kBroken ? Answer(v1::OUTCOME_FAIL, "the model is wrong")
                                                         : Answer(v1::OUTCOME_PASS, "all is well");
}

void Agent::StopProcess(const AttemptId& attempt) {
  Later(world_.UpTo(kGracePeriod), [this, attempt] { Finish(attempt, NoAnswer("it was stopped")); });
}

void Agent::Finish(const AttemptId& attempt, v1::Report report) {
  const auto entry = spool_.find(attempt);
  if (entry == spool_.end() || entry->second.report) return;
  referee_.OnProcessEnd(attempt);
  report.set_attempt_id(attempt);
  entry->second.report = std::move(report);
  SendReport(entry->second);
}

void Agent::Suffer(Blow blow) {
  if (instance_.empty()) return;
  switch (blow) {
    case Blow::kDrop:
      world_.Note(name(), "a connection drops");
      if (connection_) connection_->Break();
      break;
    case Blow::kPartition: Partition(); break;
    case Blow::kKill:
      world_.Note(name(), "an agent is killed");
      Die();
      break;
    case Blow::kPowerCut:
      world_.Note(name(), "a host loses power");
      LosePower();
      break;
    case Blow::kShutdown:
      world_.Note(name(), "an agent shuts down");
      Leave();
      break;
    case Blow::kFullDisk: FillDisk(); break;
    case Blow::kAlarm: RaiseAlarm(); break;
  }
}

void Agent::Partition() {
  world_.Note(name(), "the network is partitioned");
  const absl::Time end = world_.now() + world_.UpTo(2 * kLeaseTimeout);
  const int directions = world_.Between(1, 3);
  if ((directions & 1) != 0) route_.up_blocked_until = end;
  if ((directions & 2) != 0) route_.down_blocked_until = end;
}

// About a sound card it is a false alarm, which a probe must clear.
void Agent::RaiseAlarm() {
  world_.Note(name(), "a health counter moves");
  v1::WorkRequest request;
  *request.mutable_condition() = Condition();
  v1::DeviceTrouble& trouble = *request.mutable_condition()->add_troubles();
  trouble.set_device_id(CardId(world_.Between(0, plan_.cards - 1)));
  trouble.set_reason("a health counter moved");
  trouble.set_is_certain(IsDead(trouble.device_id()) && world_.Chance(50));
  Send(request);
}

void Agent::FillDisk() {
  world_.Note(name(), "a disk fills up");
  const auto set_full = [this](bool is_full) {
    is_disk_full_ = is_full;
    v1::WorkRequest request;
    *request.mutable_condition() = Condition();
    Send(request);
  };
  if (world_.Chance(50)) environments_.clear();
  set_full(true);
  world_.After(world_.UpTo(kLeaseTimeout), [set_full] { set_full(false); });
}

void Agent::Leave() {
  if (std::exchange(is_leaving_, true)) return;
  v1::WorkRequest request;
  request.mutable_leaving();
  Send(request);
  for (const auto& [attempt, entry] : spool_) StopProcess(attempt);
  Later(kGracePeriod + absl::Seconds(1), [this] { Die(); });
}

// Its processes go on, until its successor ends them.
void Agent::Die() {
  instance_.clear();
  if (const auto connection = std::exchange(connection_, nullptr)) connection->Break();
  world_.After(world_.UpTo(world_.Chance(25) ? 2 * kLeaseTimeout : absl::Seconds(2)), [this] { Start(); });
}

// The spool is not synced, so any part of it can be lost.
void Agent::LosePower() {
  for (auto entry = spool_.begin(); entry != spool_.end();) {
    referee_.OnProcessEnd(entry->first);
    if (world_.Chance(30)) entry->second.report.reset();
    entry = world_.Chance(40) ? spool_.erase(entry) : std::next(entry);
  }
  Die();
}

void Agent::Later(absl::Duration delay, std::function<void()> action) {
  world_.After(delay, [this, instance = instance_, action = std::move(action)] {
    if (instance == instance_) action();
  });
}

}  // namespace harrow::simulation

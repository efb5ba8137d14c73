#include "tests/simulation/coordinator.h"

#include "coordinator/farm/fleet.h"
#include "coordinator/farm/job_request.h"
#include "coordinator/farm/jobs.h"

namespace harrow::simulation {
namespace {

constexpr std::string_view kCoordinator = "coordinator";
constexpr absl::Duration kTickInterval = absl::Seconds(1);
constexpr absl::Duration kRetryInterval = absl::Seconds(1);
constexpr farm::Patience kPatience = {
    .lease_timeout = kLeaseTimeout, .quarantine_wait = absl::Minutes(1), .reprobe_after = absl::Seconds(5)};

}  // namespace

Coordinator::Coordinator(World& world, const Weather& weather, store::Database& db, Referee& referee)
    : world_(world), weather_(weather), db_(db), referee_(referee) {}

void Coordinator::Start() {
  world_.Trace(kCoordinator, "starts");
  if (world_.Has(Sabotage::kRottingDisk)) {
    db_.Execute("UPDATE tasks SET outcome = NULL WHERE id = (SELECT min(id) FROM tasks WHERE outcome = 'pass')");
  }
  is_up_ = true;
  referee_.OnCoordinatorStart();
  KeepTicking();
}

std::shared_ptr<Connection> Coordinator::Accept(const Route& route, Connection::End<v1::WorkResponse> agent) {
  if (!is_up_) return nullptr;
  Connection::End<v1::WorkRequest> end;
  end.on_message = [this, life = life_](const auto& connection, const v1::WorkRequest& request) {
    if (life == life_) Receive(connection, request);
  };
  end.on_end = [this, life = life_](const auto& connection, const Error&) {
    if (life != life_) return;
    Post({.apply = [connection](farm::Live& live) { farm::OnStreamEnded(live, connection->agent(), *connection); }});
  };
  return connections_.emplace_back(
      std::make_shared<Connection>(world_, weather_, route, std::move(end), std::move(agent)));
}

void Coordinator::Submit(const JobPlan& job) {
  const auto id = std::make_shared<JobId>();
  Event event;
  event.apply = [this, &job, id](farm::Live& live) {
    world_.Trace("user", "submits {}", job.request.job_file());
    const farm::JobRequest request(job.request, v1::ROLE_ADMIN);
    farm::NewJob planned = request.Plan(live.db);
    planned.record.submitted_by = "user";
    planned.record.submitter_role = v1::ROLE_ADMIN;
    request.PushSuites(live);
    *id = farm::AdmitJob(live, std::move(planned));
  };
  event.done = [this, &job, id] {
    referee_.OnSubmitted(*id, job);
    if (job.cancel_after) world_.After(*job.cancel_after, [this, id] { Cancel(*id); });
  };
  event.lost = [this, &job] { world_.After(kRetryInterval, [this, &job] { Submit(job); }); };
  Post(std::move(event));
}

void Coordinator::Cancel(JobId job) {
  Event event;
  event.apply = [this, job](farm::Live& live) {
    world_.Trace("user", "cancels job {}", job);
    farm::CancelJob(live, job, "cancelled by user");
  };
  event.lost = [this, job] { world_.After(kRetryInterval, [this, job] { Cancel(job); }); };
  Post(std::move(event));
}

void Coordinator::Post(Event event) {
  if (!is_up_) {
    event.lost();
    return;
  }
  // Whatever arrives during a slow sync shares the next batch.
  const absl::Duration sync = absl::Milliseconds(world_.Mishap(weather_.delays) ? 900 : 10);
  if (queue_.empty()) Later(world_.UpTo(sync), [this] { RunBatch(false); });
  queue_.push_back(std::move(event));
}

void Coordinator::Receive(const std::shared_ptr<Connection>& connection, const v1::WorkRequest& request) {
  Post({.apply = [this, connection, request](farm::Live& live) {
    if (!connection->was_closed()) referee_.OnHeard(connection->agent(), request);
    farm::OnAgentRequest(live, connection->agent(), connection, request);
  }});
}

void Coordinator::KeepTicking() {
  Later(kTickInterval, [this] { KeepTicking(); });
  RunBatch(true);
}

void Coordinator::RunBatch(bool is_tick_due) {
  const std::vector<Event> events = std::exchange(queue_, {});
  Begin();
  // Nobody here asks for anything wrong, so a refusal is a failure like any other exception.
  for (const Event& event : events) event.apply(*live_);
  if (is_tick_due) farm::Tick(*live_);
  farm::AssignWork(*live_);
  Commit(events);
  if (is_tick_due && is_up_) referee_.OnTick();
}

void Coordinator::Begin() {
  db_.Execute("SAVEPOINT batch");
  const bool is_fresh = !live_;
  if (is_fresh) live_ = std::make_unique<farm::Live>(db_, kPatience, [this] { return world_.NewId(); });
  live_->now = live_->steady_now = world_.now();
  if (is_fresh) farm::Recover(*live_);
}

void Coordinator::Commit(const std::vector<Event>& events) {
  const int64_t changes = db_.Find<int64_t>("SELECT total_changes()").value_or(0);
  const bool has_written = std::exchange(changes_seen_, changes) != changes;
  const bool crashes = has_written && world_.Mishap(weather_.crashes);
  const bool commits = !crashes || world_.Chance(50);
  const bool is_durable = commits && !(crashes && world_.Has(Sabotage::kLyingDisk));

  if (!is_durable) db_.Execute("ROLLBACK TO batch");
  db_.Execute("RELEASE batch");
  if (has_written && is_durable) referee_.OnCommit();
  for (const Event& event : events) is_durable ? event.done() : event.lost();
  if (!commits) {
    Crash("the coordinator crashes before a commit");
    return;
  }
  auto effects = std::exchange(live_->after_commit, {});
  if (crashes) effects.resize(world_.Between(0, static_cast<int>(effects.size())));
  for (const auto& effect : effects) effect();
  live_->ended_jobs.clear();
  if (crashes) Crash("the coordinator crashes after a commit");
}

void Coordinator::Crash(std::string_view what) {
  world_.Note(kCoordinator, what);
  ++life_;
  is_up_ = false;
  live_.reset();
  for (const auto& connection : std::exchange(connections_, {})) connection->Break();
  world_.After(world_.UpTo(world_.Chance(15) ? 2 * kLeaseTimeout : absl::Seconds(1)), [this] { Start(); });
}

void Coordinator::Later(absl::Duration delay, std::function<void()> action) {
  world_.After(delay, [this, life = life_, action = std::move(action)] {
    if (life == life_) action();
  });
}

}  // namespace harrow::simulation

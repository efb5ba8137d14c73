#include "tests/simulation/coordinator.h"

#include "coordinator/planning/job_request.h"

namespace harrow::simulation {
namespace {

constexpr std::string_view kCoordinator = "coordinator";
constexpr absl::Duration kIdleInterval = absl::Seconds(1);
constexpr absl::Duration kRetryInterval = absl::Seconds(1);
constexpr engine::Timeouts kTimeouts = {.lease_timeout = kLeaseTimeout,
                                        .quarantine_wait = absl::Minutes(1),
                                        .reprobe_after = absl::Seconds(5),
                                        .try_again_for = absl::Seconds(3)};

// No std::exception, so that the loop has no chance to tidy up.
struct PowerCut {};

}  // namespace

Coordinator::Coordinator(World& world, const Weather& weather, store::Database& db, Referee& referee)
    : world_(world), weather_(weather), db_(db), referee_(referee) {}

void Coordinator::Start() {
  world_.Trace(kCoordinator, "starts");
  if (world_.Has(Sabotage::kRottingDisk)) {
    db_.Execute("UPDATE tasks SET outcome = NULL WHERE id = (SELECT min(id) FROM tasks WHERE outcome = 'pass')");
  }
  engine::Machine& machine = *this;
  loop_ = std::make_unique<engine::EventLoop>(db_, machine, kTimeouts,
                                              [](engine::Transaction&, JobId, engine::JobEvent) {});
  referee_.OnCoordinatorStart();
  KeepTicking();
}

std::shared_ptr<Connection> Coordinator::Accept(const Route& route, Connection::End<v1::WorkResponse> agent) {
  if (!loop_) return nullptr;
  Connection::End<v1::WorkRequest> end;
  end.on_message = [this, life = life_](const auto& connection, const v1::WorkRequest& request) {
    if (life == life_) Receive(connection, request);
  };
  end.on_end = [this, life = life_](const auto& connection, const Error&) {
    if (life != life_) return;
    Post({.apply = [connection](engine::Transaction& tx) { tx.OnStreamEnded(connection->agent(), *connection); }});
  };
  return connections_.emplace_back(
      std::make_shared<Connection>(world_, weather_, route, std::move(end), std::move(agent)));
}

void Coordinator::Submit(const JobPlan& job) {
  const auto id = std::make_shared<JobId>();
  Event event;
  event.apply = [this, &job, id](engine::Transaction& tx) {
    world_.Trace("user", "submits {}", job.request.job_file());
    const planning::JobRequest request(job.request, v1::ROLE_ADMIN);
    planning::NewJob planned = request.Plan(tx.db);
    planned.record.submitted_by = "user";
    planned.record.submitter_role = v1::ROLE_ADMIN;
    request.PushSuites(tx.db, tx.now);
    *id = tx.AdmitJob(std::move(planned));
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
  event.apply = [this, job](engine::Transaction& tx) {
    world_.Trace("user", "cancels job {}", job);
    tx.CancelJob(job, "cancelled by user");
  };
  event.lost = [this, job] { world_.After(kRetryInterval, [this, job] { Cancel(job); }); };
  Post(std::move(event));
}

void Coordinator::Post(Event event) {
  if (!loop_) {
    event.lost();
    return;
  }
  // Whatever arrives during a slow sync shares the next batch.
  const absl::Duration sync = absl::Milliseconds(world_.Mishap(weather_.delays) ? 900 : 10);
  if (queue_.empty()) Later(world_.UpTo(sync), [this] { RunBatch(); });
  queue_.push_back(std::move(event));
}

void Coordinator::Receive(const std::shared_ptr<Connection>& connection, const v1::WorkRequest& request) {
  Post({.apply = [this, connection, request](engine::Transaction& tx) {
    const bool is_heard = !connection->was_closed();
    try {
      tx.OnAgentRequest(connection->agent(), connection, request);
      if (is_heard) referee_.OnHeard(connection->agent(), request);
    } catch (const Unavailable& refusal) {
      if (!request.has_hello()) throw;
      world_.Note(connection->agent(), "an agent must wait for its predecessor to fall silent");
      connection->Close(refusal);
    }
  }});
}

void Coordinator::KeepTicking() {
  Later(kIdleInterval, [this] { KeepTicking(); });
  RunBatch();
  if (loop_) referee_.OnTick();
}

void Coordinator::RunBatch() {
  const std::vector<Event> events = std::exchange(queue_, {});
  std::vector<engine::Event> batch;
  batch.reserve(events.size());
  for (const Event& event : events) {
    // Nobody here asks for anything wrong, so a refusal is a failure like any other exception.
    const auto done = [&](const std::optional<Error>& refusal) {
      if (refusal) throw Error(*refusal);
      is_durable_ ? event.done() : event.lost();
    };
    batch.push_back({.apply = event.apply, .done = done});
  }
  try {
    loop_->Run(batch);
    if (is_crashing_) Crash("the coordinator crashes after a commit");
  } catch (const PowerCut&) {
    for (const Event& event : events) event.lost();
    Crash("the coordinator crashes before a commit");
  }
}

void Coordinator::Commit(store::Database& db) {
  const int64_t changes = db.Find<int64_t>("SELECT total_changes()").value_or(0);
  const bool has_written = std::exchange(changes_seen_, changes) != changes;
  is_crashing_ = has_written && world_.Mishap(weather_.crashes);
  if (is_crashing_ && world_.Chance(50)) {
    db.Execute("ROLLBACK");
    throw PowerCut();
  }
  is_durable_ = !is_crashing_ || !world_.Has(Sabotage::kLyingDisk);
  db.Execute(is_durable_ ? "COMMIT" : "ROLLBACK");
  if (has_written && is_durable_) referee_.OnCommit();
  // The crash comes while the messages go out, so only some agents get theirs.
  for (const auto& connection : connections_) {
    if (is_crashing_ && world_.Chance(50)) connection->Break();
  }
}

void Coordinator::Crash(std::string_view what) {
  world_.Note(kCoordinator, what);
  ++life_;
  loop_.reset();
  for (const auto& connection : std::exchange(connections_, {})) connection->Break();
  world_.After(world_.UpTo(world_.Chance(15) ? 2 * kLeaseTimeout : absl::Seconds(1)), [this] { Start(); });
}

void Coordinator::Later(absl::Duration delay, std::function<void()> action) {
  world_.After(delay, [this, life = life_, action = std::move(action)] {
    if (life == life_) action();
  });
}

}  // namespace harrow::simulation

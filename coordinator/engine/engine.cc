#include "coordinator/engine/engine.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <future>
#include <utility>

#include "common/base/log.h"
#include "common/base/paths.h"
#include "common/base/random.h"
#include "common/base/times.h"
#include "coordinator/store/access/tokens.h"
#include "coordinator/store/integrity.h"
#include "coordinator/store/jobs.h"

namespace harrow::engine {
namespace {

constexpr absl::Duration kWaitReviewInterval = absl::Milliseconds(500);
// A working thread commits ten times a second, unless it is storing a job of a million tasks.
constexpr absl::Duration kOutageAfter = absl::Seconds(10);

Error ShuttingDown() { return Unavailable("the coordinator is shutting down"); }

class RealMachine final : public Machine {
 public:
  explicit RealMachine(Meters& meters) : meters_(meters) {}

  // As exact as the database keeps it.
  absl::Time Now() override { return absl::FromUnixMillis(absl::ToUnixMillis(absl::Now())); }
  absl::Time SteadyNow() override { return harrow::SteadyNow(); }

  // Random, except that a run of them shares its first digits. A batch then writes a few pages of their index, and not
  // one for each attempt.
  AttemptId NewAttemptId() override {
    constexpr uint64_t kRun = 256;
    constexpr size_t kSharedDigits = 4;
    if (attempts_++ % kRun == 0) shared_digits_ = RandomHex(kSharedDigits);
    return shared_digits_ + RandomHex(kAttemptIdDigits - kSharedDigits);
  }

  void Commit(store::Database& db) override {
    const bool has_written = db.HasWritten();
    const absl::Time start = SteadyNow();
    db.Execute("COMMIT");
    if (has_written) meters_.CountCommit(SteadyNow() - start);
  }

 private:
  Meters& meters_;
  uint64_t attempts_ = 0;
  std::string shared_digits_;
};

bool AreSound(const google::protobuf::RepeatedPtrField<v1::Artifact>& artifacts, const store::Blobs& blobs) {
  return std::ranges::all_of(artifacts,
                             [&](const v1::Artifact& a) { return IsContainedPath(a.path()) && blobs.Has(a.digest()); });
}

// An unsound report becomes an error. This looks at the disk, so it is done before the report reaches the thread.
void MakeStorable(v1::Report& report, const store::Blobs& blobs) {
  const auto is_known = [](v1::Outcome outcome) { return !Word(outcome).empty(); };
  if (is_known(report.outcome()) && std::ranges::all_of(report.cases(), is_known, &v1::Case::outcome) &&
      AreSound(report.artifacts(), blobs)) {
    return;
  }
  v1::Report error;
  error.set_attempt_id(report.attempt_id());
  error.set_outcome(v1::OUTCOME_ERROR);
  error.set_transient(true);
  error.set_message("the agent's report has an unknown outcome, or an artifact that never arrived");
  report = std::move(error);
}

void DiscardInterruptedImports(Transaction& tx) {
  constexpr int kAllTasks = -1;
  for (const JobId job : store::UnfinishedImports(tx.db)) {
    log::Warning("the import of job {} was interrupted, so it is removed; import it again", job);
    for (bool is_gone = false; !is_gone;) is_gone = store::DeleteJob(tx.db, job, kAllTasks);
  }
}

}  // namespace

Engine::Engine(store::DataDirectory& data, const Timeouts& timeouts, JobListener listener, Names private_folders)
    : blobs_(data.blobs()),
      writer_(data.writer()),
      machine_(std::make_unique<RealMachine>(meters_)),
      loop_(data.writer(), *machine_, timeouts, std::move(listener), std::move(private_folders)) {
  meters_.Count(loop_.Run({{.apply = DiscardInterruptedImports}}).readings);
  last_commit_ = SteadyNow();
  thread_ = std::thread([this] { Run(); });
}

void Engine::Receive(const std::string& agent, const std::string& secret, const std::shared_ptr<AgentLink>& link,
                     v1::WorkRequest request) {
  if (request.has_report()) MakeStorable(*request.mutable_report(), blobs_);
  auto apply = [agent, secret, link, request = std::move(request)](Transaction& tx) {
    // Revoking a credential ends its agent's session, but a stream has none until its Hello.
    if (request.has_hello() && !store::FindToken(tx.db, secret)) {
      throw Unauthenticated("the credential of agent {} has been revoked", agent);
    }
    tx.OnAgentRequest(agent, link, request);
  };
  auto done = [link](const std::optional<Error>& error) {
    if (error) link->Close(*error);
  };
  Post({.apply = std::move(apply), .done = std::move(done)});
}

void Engine::StreamEnded(const std::string& agent, const std::shared_ptr<AgentLink>& link) {
  Post({.apply = [agent, link](Transaction& tx) { tx.OnStreamEnded(agent, *link); }});
}

void Engine::AwaitJob(JobWait wait) {
  const auto has_ended = std::make_shared<bool>(false);
  auto apply = [job = wait.job, has_ended](Transaction& tx) { *has_ended = IsFinal(store::LoadJob(tx.db, job).state); };
  auto done = [this, has_ended, wait = std::move(wait)](const std::optional<Error>& error) {
    error || *has_ended ? wait.wake() : waits_.Add(wait);
  };
  Post({.apply = std::move(apply), .done = std::move(done)});
}

void Engine::Compact() {
  const auto compaction = std::make_shared<std::packaged_task<void(const std::optional<Error>&)>>(
      [this](const std::optional<Error>& error) { error ? throw Error(*error) : writer_.Compact(); });
  // No transaction is open when an event is done.
  Post({.apply = [](Transaction&) {}, .done = [compaction](const auto& error) { (*compaction)(error); }});
  compaction->get_future().get();
}

void Engine::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  posted_.notify_one();
  if (thread_.joinable()) thread_.join();
}

std::optional<std::string> Engine::Outage() const {
  const std::lock_guard lock(mutex_);
  const absl::Duration silence = SteadyNow() - last_commit_;
  if (silence < kOutageAfter) return std::nullopt;
  return fmt::format("the coordinator has been unable to store anything for {}",
                     HumanDuration(absl::Trunc(silence, absl::Seconds(1))));
}

void Engine::CommitAndWait(absl::FunctionRef<void(Transaction&)> change, const store::AuditRecord* audit) {
  const auto committed = std::make_shared<std::promise<std::optional<Error>>>();
  std::future<std::optional<Error>> result = committed->get_future();
  const auto apply = [&](Transaction& tx) {
    change(tx);
    if (audit != nullptr) store::Audit(tx.db, tx.now, *audit);
  };
  Post({.apply = apply, .done = [committed](const auto& error) { committed->set_value(error); }});
  if (const std::optional<Error> error = result.get()) throw Error(*error);
}

void Engine::Post(Event event) {
  std::unique_lock lock(mutex_);
  if (stopping_) {
    lock.unlock();
    event.done(ShuttingDown());
    return;
  }
  queue_.push_back(std::move(event));
  posted_.notify_one();
}

void Engine::Run() {
  absl::Time next_review = absl::InfinitePast();
  for (bool is_last = false; !is_last;) {
    std::vector<Event> events;
    {
      std::unique_lock lock(mutex_);
      posted_.wait_for(lock, absl::ToChronoMilliseconds(kTickInterval), [&] { return stopping_ || !queue_.empty(); });
      events.swap(queue_);
      is_last = stopping_;
    }
    if (!waits_.empty() && SteadyNow() >= next_review) {
      next_review = SteadyNow() + kWaitReviewInterval;
      events.push_back({.apply = [this](Transaction& tx) { waits_.Review(tx.db); }});
    }
    // A batch that writes nothing would commit on a broken disk too.
    if (!last_failure_.empty()) events.push_back({.apply = [](Transaction& tx) { store::TestWrite(tx.db); }});
    RunBatch(events);
  }
  loop_.Reset(ShuttingDown());
  waits_.WakeAll();
}

void Engine::RunBatch(const std::vector<Event>& events) try {
  const EventLoop::Batch batch = loop_.Run(events);
  meters_.Count(batch.readings);
  waits_.WakeFor(batch.ended_jobs);
  last_failure_.clear();
  const std::lock_guard lock(mutex_);
  last_commit_ = SteadyNow();
} catch (const std::exception& failure) {
  if (std::exchange(last_failure_, failure.what()) != failure.what()) {
    log::Error("the coordinator cannot store anything: {}", failure.what());
  }
  meters_.CountFailedCommit();
  waits_.WakeAll();
}

}  // namespace harrow::engine

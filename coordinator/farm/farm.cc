#include "coordinator/farm/farm.h"

#include <future>
#include <mutex>

#include "common/text.h"
#include "coordinator/farm/event_loop.h"
#include "coordinator/farm/fleet.h"
#include "coordinator/store/blobs.h"
#include "coordinator/store/logs.h"

namespace harrow::farm {
namespace {

bool AreSound(const google::protobuf::RepeatedPtrField<v1::Artifact>& artifacts, const store::Blobs& blobs) {
  return std::ranges::all_of(artifacts,
                             [&](const v1::Artifact& a) { return IsContainedPath(a.path()) && blobs.Has(a.digest()); });
}

// A report that cannot be stored as it is becomes an error. Refusing it would only make the agent send it for ever.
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

}  // namespace

struct Farm::Parts {
  fs::path database;
  // First, so that a database that is refused leaves the directory untouched.
  EventLoop loop;
  store::Logs logs;
  store::Blobs blobs;

  std::mutex mutex;
  std::vector<store::Database> idle_readers;  // Guarded by mutex.

  Parts(const fs::path& data, const Patience& patience)
      : database(data / "harrow.db"), loop(database, patience), logs(data / "logs"), blobs(data / "blobs") {}

  store::Database TakeReader() {
    const std::lock_guard lock(mutex);
    if (idle_readers.empty()) return {database, store::Database::Access::kRead};
    store::Database reader = std::move(idle_readers.back());
    idle_readers.pop_back();
    return reader;
  }
};

Farm::Farm(const fs::path& data, const Patience& patience) : parts_(std::make_unique<Parts>(data, patience)) {}

Farm::~Farm() = default;

void Farm::OnSnapshot(const std::function<void(store::Database&)>& query) {
  // If the query throws, the connection closes, and its transaction with it.
  store::Database reader = parts_->TakeReader();
  reader.Execute("BEGIN");
  query(reader);
  reader.Execute("COMMIT");
  const std::lock_guard lock(parts_->mutex);
  parts_->idle_readers.push_back(std::move(reader));
}

void Farm::CommitAndWait(const std::function<void(Live&)>& change) {
  const auto committed = std::make_shared<std::promise<std::optional<Error>>>();
  std::future<std::optional<Error>> result = committed->get_future();
  parts_->loop.Post(
      {.apply = std::cref(change), .done = [committed](const auto& error) { committed->set_value(error); }});
  if (const std::optional<Error> error = result.get()) throw Error(*error);
}

void Farm::Receive(const std::string& agent, const std::shared_ptr<AgentLink>& link, v1::WorkRequest request) {
  if (request.has_report()) MakeStorable(*request.mutable_report(), parts_->blobs);
  parts_->loop.Post(
      {.apply = [agent, link, request = std::move(request)](Live& live) { OnAgentRequest(live, agent, link, request); },
       .done =
           [link](const std::optional<Error>& error) {
             if (error) link->Close(*error);
           }});
}

void Farm::StreamEnded(const std::string& agent, const std::shared_ptr<AgentLink>& link) {
  parts_->loop.Post({.apply = [agent, link](Live& live) { OnStreamEnded(live, agent, *link); }});
}

void Farm::AwaitJob(JobId job, absl::Duration timeout, std::function<void()> wake) {
  parts_->loop.AwaitJob(job, timeout, std::move(wake));
}

void Farm::Stop() { parts_->loop.Stop(); }

const store::Logs& Farm::logs() const { return parts_->logs; }

const store::Blobs& Farm::blobs() const { return parts_->blobs; }

}  // namespace harrow::farm

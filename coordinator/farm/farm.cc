#include "coordinator/farm/farm.h"

#include <future>
#include <mutex>

#include "common/base/paths.h"
#include "common/base/text.h"
#include "coordinator/farm/event_loop.h"
#include "coordinator/farm/fleet.h"
#include "coordinator/farm/forecast.h"
#include "coordinator/farm/upkeep.h"
#include "coordinator/store/audit.h"
#include "coordinator/store/blobs.h"
#include "coordinator/store/logs.h"
#include "coordinator/store/tokens.h"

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

// Taken for a new farm's, a lost database would have retention remove every blob.
fs::path DatabaseIn(const fs::path& data) {
  fs::path database = data / kDatabaseFile;
  if (fs::exists(data / "blobs") && (!fs::exists(database) || fs::is_empty(database))) {
    throw DataLoss(
        "{} is missing or empty, but the farm's other files are there; restore a backup, or give another --data",
        database.string());
  }
  return database;
}

}  // namespace

struct Farm::Parts {
  Upkeep upkeep;
  fs::path database;
  store::Reserve reserve;
  Meters meters;
  // Before those below, so that a database that is refused leaves the directory untouched.
  EventLoop loop;
  store::Logs logs;
  store::Blobs blobs;
  Forecaster forecaster;

  std::mutex mutex;
  std::vector<store::Database> idle_readers;  // Guarded by mutex.

  Parts(const fs::path& data, const Patience& patience, const UpkeepSettings& settings)
      : upkeep(data, settings),
        database(DatabaseIn(upkeep.data())),
        reserve(upkeep.data(), settings.reserve_bytes),
        loop(database, patience, reserve, meters),
        logs(upkeep.data() / "logs"),
        blobs(upkeep.data() / "blobs"),
        forecaster(patience.ageing) {}

  store::Database TakeReader() {
    const std::lock_guard lock(mutex);
    if (idle_readers.empty()) return {database, store::Database::Access::kRead};
    store::Database reader = std::move(idle_readers.back());
    idle_readers.pop_back();
    return reader;
  }
};

Farm::Farm(const fs::path& data, const Patience& patience, const UpkeepSettings& upkeep)
    : parts_(std::make_shared<Parts>(data, patience, upkeep)) {}

Farm::Farm(std::shared_ptr<Parts> parts, const Deed& deed) : parts_(std::move(parts)), deed_(&deed) {}

Farm::~Farm() = default;

Farm Farm::Recording(const Deed& deed) const { return {parts_, deed}; }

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
  const auto apply = [&](Live& live) {
    change(live);
    if (deed_ != nullptr) store::Audit(live.db, live.now, deed_->actor, deed_->action, deed_->subject, deed_->detail);
  };
  parts_->loop.Post({.apply = apply, .done = [committed](const auto& error) { committed->set_value(error); }});
  if (const std::optional<Error> error = result.get()) throw Error(*error);
}

void Farm::Receive(const std::string& agent, const std::string& secret, const std::shared_ptr<AgentLink>& link,
                   v1::WorkRequest request) {
  if (request.has_report()) MakeStorable(*request.mutable_report(), parts_->blobs);
  const bool may_refuse = !request.has_report() && !request.has_heartbeat();
  auto apply = [agent, secret, link, request = std::move(request)](Live& live) {
    // Revoking a credential ends its agent's session, but a stream has none until its Hello.
    if (request.has_hello() && !store::FindToken(live.db, secret)) {
      throw Unauthenticated("the credential of agent {} has been revoked", agent);
    }
    OnAgentRequest(live, agent, link, request);
  };
  auto done = [link](const std::optional<Error>& error) {
    if (error) link->Close(*error);
  };
  parts_->loop.Post({.apply = std::move(apply), .done = std::move(done), .may_refuse = may_refuse});
}

void Farm::StreamEnded(const std::string& agent, const std::shared_ptr<AgentLink>& link) {
  parts_->loop.Post({.apply = [agent, link](Live& live) { OnStreamEnded(live, agent, *link); }});
}

void Farm::AwaitJob(JobWait wait) { parts_->loop.AwaitJob(std::move(wait)); }

void Farm::Stop() {
  parts_->upkeep.Stop();
  parts_->loop.Stop();
}

const store::Logs& Farm::logs() const { return parts_->logs; }

const store::Blobs& Farm::blobs() const { return parts_->blobs; }

const store::Reserve& Farm::reserve() const { return parts_->reserve; }

Upkeep& Farm::upkeep() const { return parts_->upkeep; }

Forecaster& Farm::forecaster() const { return parts_->forecaster; }

const Meters& Farm::meters() const { return parts_->meters; }

}  // namespace harrow::farm

#include "agent/courier.h"

#include <fcntl.h>

#include <utility>

#include "agent/execution/conclusion.h"
#include "agent/execution/task_user.h"
#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/words.h"
#include "common/rpc/connection.h"

namespace harrow::agent {
namespace {

using Service = v1::AgentService::Stub;

// Small enough that storing one batch does not hold up the coordinator, nor one report a heartbeat.
constexpr size_t kCaseBatchBytes = size_t{128} << 10;

// Why the action failed for good, if it did. Any other failure is thrown on.
template <typename Action>
std::optional<Error> LossOf(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    if (IsWorthRepeating(error)) throw;
    return error;
  } catch (const std::exception& failure) {
    return DataLoss("{}", failure.what());
  }
}

}  // namespace

// The calls of one delivery or fetch. They wait out an outage of any length, and a lack of room only for a while.
class Courier::Errand {
 public:
  Errand(const Courier& courier, AttemptId attempt, const StopFlag& stop)
      : courier_(courier), attempt_(std::move(attempt)), stop_(stop) {}

  template <typename Action>
  auto Persist(const Action& action) {
    while (true) {
      try {
        return action();
      } catch (const Error& error) {
        if (!IsWorthRepeating(error) || stop_.IsRaised()) throw;
        if (!IsOutage(error)) BearWith(error);
        PauseAfter(error, *courier_.channel_, stop_);
      }
    }
  }

 private:
  void BearWith(const Error& refusal) {
    if (!give_up_at_) {
      log::Warning("attempt {} waits for up to {}: {}", attempt_, HumanDuration(courier_.patience_), refusal.what());
      give_up_at_ = SteadyNow() + courier_.patience_;
    }
    if (SteadyNow() >= *give_up_at_) throw FailedPrecondition("{}", refusal.what());
  }

  const Courier& courier_;
  AttemptId attempt_;
  const StopFlag& stop_;
  std::optional<absl::Time> give_up_at_;
};

bool IsRejection(const Error& error) {
  using enum absl::StatusCode;
  // gRPC has no code of its own for a message that is too large.
  const bool is_too_large = std::string_view(error.what()).find("message larger than max") != std::string_view::npos;
  return error.code() == kInvalidArgument || error.code() == kOutOfRange ||
         (error.code() == kResourceExhausted && is_too_large);
}

bool IsWorthRepeating(const Error& error) {
  return IsOutage(error) || (error.code() == absl::StatusCode::kResourceExhausted && !IsRejection(error));
}

void PauseAfter(const Error& error, grpc::Channel& channel, const StopFlag& stop) {
  if (error.code() == absl::StatusCode::kResourceExhausted) {
    stop.Await(absl::Seconds(1));
  } else {
    PauseForReconnection(channel);
  }
}

v1::Report Undeliverable(const v1::Report& report, const Error& reason) {
  const std::string message = Shortened(fmt::format("its results could not be delivered: {}", reason.what()), 1000);
  v1::Report error = IsRejection(reason) ? PlainReport(v1::OUTCOME_ERROR, message) : TransientError(message);
  error.set_attempt_id(report.attempt_id());
  error.set_seconds(report.seconds());
  *error.mutable_troubles() = report.troubles();
  return error;
}

Courier::Courier(const Token& credential, absl::Duration patience)
    : channel_(Connect(credential)), stub_(channel_), patience_(patience) {}

bool Courier::ForwardLog(const SpoolEntry& entry, LogCursor& cursor) {
  const std::unique_lock lock(cursor.mutex, std::try_to_lock);
  if (!lock || cursor.is_delivered) return false;
  try {
    const uint64_t start = cursor.offset;
    SendLog(entry, cursor.offset, false);
    return cursor.offset >= start + kChunkBytes;
  } catch (const std::exception&) {
    // Deliver sends the rest, and says so if it cannot.
    PauseForReconnection(*channel_);
    return false;
  }
}

v1::Report Courier::Deliver(const SpoolEntry& entry, LogCursor& cursor, v1::Report report, const StopFlag& stop) {
  const std::lock_guard lock(cursor.mutex);
  cursor.is_delivered = true;
  Errand errand(*this, entry.id(), stop);
  const std::optional<Error> lost_log = LossOf([&] { errand.Persist([&] { SendLog(entry, cursor.offset, true); }); });
  if (lost_log) log::Warning("the log of attempt {} is incomplete: {}", entry.id(), lost_log->what());

  std::optional<Error> lost;
  for (const v1::Artifact& artifact : std::exchange(*report.mutable_artifacts(), {})) {
    const std::optional<Error> loss = LossOf([&] { SendArtifact(entry, artifact, errand); });
    if (!loss) *report.add_artifacts() = artifact;
    // Other runs may build on what a pass made. A failure is a failure without its artifacts too.
    if (loss && !IsFailure(report.outcome())) lost = loss;
  }
  if (!lost) lost = LossOf([&] { SendCases(report, errand); });
  return lost ? Undeliverable(report, *lost) : report;
}

void Courier::SendLog(const SpoolEntry& entry, uint64_t& offset, bool is_whole) {
  const std::optional<File> file = File::OpenIfExists(entry.log());
  const uint64_t size = file ? file->Size() : 0;
  // The last call goes out even with nothing new, because it makes the log durable.
  for (bool must_sync = is_whole && size > 0; file && (offset < size || must_sync);) {
    v1::AppendLogRequest request;
    request.set_attempt_id(entry.id());
    request.set_offset(offset);
    request.set_data(file->ReadAt(offset));
    request.set_last(is_whole && offset + request.data().size() >= size);
    offset = Call(stub_, &Service::AppendLog, request, absl::Minutes(1)).size();
    if (request.last() && offset >= size) must_sync = false;
  }
}

void Courier::SendArtifact(const SpoolEntry& entry, const v1::Artifact& artifact, Errand& errand) {
  const std::optional<File> file = OpenTaskFile(entry.work(), artifact.path());
  v1::PutBlobRequest request;
  request.set_attempt_id(entry.id());
  request.set_digest(artifact.digest());
  request.set_size(artifact.size());
  do {
    if (!file || file->Size() != artifact.size()) {
      throw DataLoss("{} changed after the attempt ended", Quoted(artifact.path()));
    }
    request.set_data(file->ReadAt(request.offset()));
    request.set_offset(errand.Persist([&] { return Call(stub_, &Service::PutBlob, request); }).size());
  } while (request.offset() < artifact.size());
}

// Leaves the last batch in the report.
void Courier::SendCases(v1::Report& report, Errand& errand) {
  v1::PutCasesRequest batch;
  batch.set_attempt_id(report.attempt_id());
  size_t bytes = 0;
  for (v1::Case& row : *report.mutable_cases()) {
    if (bytes >= kCaseBatchBytes) {
      errand.Persist([&] { return Call(stub_, &Service::PutCases, batch); });
      batch.set_first_case(batch.first_case() + batch.cases_size());
      batch.clear_cases();
      bytes = 0;
    }
    bytes += row.ByteSizeLong();
    *batch.add_cases() = std::move(row);
  }
  report.set_first_case(batch.first_case());
  report.mutable_cases()->Swap(batch.mutable_cases());
}

void Courier::Fetch(const AttemptId& attempt, const std::string& digest, const fs::path& path, mode_t mode,
                    const StopFlag& stop) {
  const File file = File::Open(path, O_WRONLY | O_CREAT | O_EXCL, mode);
  v1::GetBlobRequest request;
  request.set_attempt_id(attempt);
  request.set_digest(digest);
  Errand errand(*this, attempt, stop);
  while (true) {
    if (stop.IsRaised()) throw Aborted("the attempt was stopped");
    const v1::GetBlobResponse chunk = errand.Persist([&] { return Call(stub_, &Service::GetBlob, request); });
    if (chunk.data().empty()) break;
    file.Write(chunk.data());
    request.set_offset(request.offset() + chunk.data().size());
  }
  if (DigestOfFile(path) != digest) {
    throw DataLoss("blob {} does not match its digest; the coordinator's copy is damaged", digest);
  }
}

}  // namespace harrow::agent

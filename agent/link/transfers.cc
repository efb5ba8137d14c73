#include "agent/link/transfers.h"

#include <fcntl.h>

#include <utility>

#include "agent/execution/artifacts.h"
#include "agent/execution/report.h"
#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/words.h"
#include "common/rpc/connection.h"
#include "common/rpc/limits.h"

namespace harrow::agent {
namespace {

using Service = v1::AgentService::Stub;

// Small enough that storing one batch does not hold up the coordinator, nor one report a heartbeat.
constexpr size_t kCaseBatchBytes = size_t{128} << 10;

// gRPC would refuse it with the code of a full disk, which is worth waiting for.
void CheckSize(const google::protobuf::Message& message) {
  constexpr size_t kEnvelopeBytes = 16;
  if (message.ByteSizeLong() + kEnvelopeBytes > kMaxRequestBytes) {
    throw InvalidInput("they need a message of over {}", HumanSize(kMaxRequestBytes));
  }
}

// Why the action failed for good, if it did. Any other failure is thrown on.
template <typename Action>
std::optional<Error> PermanentFailureOf(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    if (IsRetryable(error)) throw;
    return error;
  } catch (const std::exception& failure) {
    return DataLoss("{}", failure.what());
  }
}

}  // namespace

v1::Report Undeliverable(const v1::Report& report, const Error& reason) {
  const std::string message = Shortened(fmt::format("its results could not be delivered: {}", reason.what()), 1000);
  v1::Report error = IsRejection(reason) ? PlainReport(v1::OUTCOME_ERROR, message) : TransientError(message);
  error.set_attempt_id(report.attempt_id());
  error.set_seconds(report.seconds());
  *error.mutable_troubles() = report.troubles();
  return error;
}

Transfers::Transfers(const Token& credential, absl::Duration timeout)
    : channel_(Connect(credential)), stub_(channel_), timeout_(timeout) {}

bool Transfers::ForwardLog(const AttemptFolder& folder, LogCursor& cursor) {
  const std::unique_lock lock(cursor.mutex, std::try_to_lock);
  if (!lock || cursor.is_delivered) return false;
  try {
    const uint64_t start = cursor.offset;
    SendLog(folder, cursor.offset, false);
    return cursor.offset >= start + kChunkBytes;
  } catch (const std::exception&) {
    // Deliver sends the rest, and says so if it cannot.
    PauseForReconnection(*channel_);
    return false;
  }
}

v1::Report Transfers::Deliver(const AttemptFolder& folder, LogCursor& cursor, v1::Report report, const StopFlag& stop) {
  const std::lock_guard lock(cursor.mutex);
  cursor.is_delivered = true;
  Retrier retrier(*channel_, folder.id(), timeout_, stop);
  const std::optional<Error> lost_log =
      PermanentFailureOf([&] { retrier.Run([&] { SendLog(folder, cursor.offset, true); }); });
  if (lost_log) log::Warning("the log of attempt {} is incomplete: {}", folder.id(), lost_log->what());

  std::optional<Error> lost;
  for (const v1::Artifact& artifact : std::exchange(*report.mutable_artifacts(), {})) {
    const std::optional<Error> loss = PermanentFailureOf([&] { SendArtifact(folder, artifact, retrier); });
    if (!loss) *report.add_artifacts() = artifact;
    // Other runs may build on what a pass made. A failure is a failure without its artifacts too.
    if (loss && !IsFailure(report.outcome())) lost = loss;
  }
  if (!lost) lost = PermanentFailureOf([&] { SendCases(report, retrier); });
  return lost ? Undeliverable(report, *lost) : report;
}

template <typename Request, typename Send>
uint64_t Transfers::SendPiece(const File& file, Request& request, const Send& send) try {
  request.set_data(file.ReadAt(request.offset(), pace_.bytes()));
  const absl::Time start = SteadyNow();
  const uint64_t stored = send().size();
  pace_.Record(request.data().size(), SteadyNow() - start);
  return stored;
} catch (const Error& error) {
  if (IsOutage(error)) pace_.RecordFailure();
  throw;
}

void Transfers::SendLog(const AttemptFolder& folder, uint64_t& offset, bool is_whole) {
  const std::optional<File> file = folder.OpenLog();
  const uint64_t size = file ? file->Size() : 0;
  // The last call goes out even with nothing new, because it makes the log durable.
  for (bool must_sync = is_whole && size > 0; file && (offset < size || must_sync);) {
    v1::AppendLogRequest request;
    request.set_attempt_id(folder.id());
    request.set_offset(offset);
    offset = SendPiece(*file, request, [&] {
      request.set_last(is_whole && offset + request.data().size() >= size);
      return Call(stub_, &Service::AppendLog, request, absl::Minutes(1));
    });
    if (request.last() && offset >= size) must_sync = false;
  }
}

void Transfers::SendArtifact(const AttemptFolder& folder, const v1::Artifact& artifact, Retrier& retrier) {
  const std::optional<File> file = OpenArtifact(artifact, folder);
  v1::PutBlobRequest request;
  request.set_attempt_id(folder.id());
  request.set_digest(artifact.digest());
  request.set_size(artifact.size());
  do {
    if (!file || file->Size() != artifact.size()) {
      throw DataLoss("{} changed after the attempt ended", Quoted(artifact.path()));
    }
    const auto put = [&] { return Call(stub_, &Service::PutBlob, request); };
    request.set_offset(retrier.Run([&] { return SendPiece(*file, request, put); }));
  } while (request.offset() < artifact.size());
}

// Leaves the last batch in the report.
void Transfers::SendCases(v1::Report& report, Retrier& retrier) {
  v1::PutCasesRequest batch;
  batch.set_attempt_id(report.attempt_id());
  size_t bytes = 0;
  for (v1::Case& row : *report.mutable_cases()) {
    if (bytes >= kCaseBatchBytes) {
      CheckSize(batch);
      retrier.Run([&] { return Call(stub_, &Service::PutCases, batch); });
      batch.set_first_case(batch.first_case() + batch.cases_size());
      batch.clear_cases();
      bytes = 0;
    }
    bytes += row.ByteSizeLong();
    *batch.add_cases() = std::move(row);
  }
  report.set_first_case(batch.first_case());
  report.mutable_cases()->Swap(batch.mutable_cases());
  CheckSize(report);
}

std::string Transfers::PinImage(const v1::Assignment& assignment, const std::string& reference, const StopFlag& stop) {
  v1::PinImageRequest request;
  request.set_attempt_id(assignment.attempt_id());
  request.set_image(assignment.image());
  request.set_reference(reference);
  Retrier retrier(*channel_, assignment.attempt_id(), timeout_, stop);
  return retrier.Run([&] { return Call(stub_, &Service::PinImage, request); }).reference();
}

void Transfers::Fetch(const AttemptId& attempt, const std::string& digest, const fs::path& path, mode_t mode,
                      const StopFlag& stop) {
  const File file = File::Open(path, O_WRONLY | O_CREAT | O_EXCL, mode);
  v1::GetBlobRequest request;
  request.set_attempt_id(attempt);
  request.set_digest(digest);
  Retrier retrier(*channel_, attempt, timeout_, stop);
  while (true) {
    if (stop.IsRaised()) throw Aborted("the attempt was stopped");
    const v1::GetBlobResponse chunk = retrier.Run([&] { return Call(stub_, &Service::GetBlob, request); });
    if (chunk.data().empty()) break;
    file.Write(chunk.data());
    request.set_offset(request.offset() + chunk.data().size());
  }
  if (DigestOfFile(path) != digest) {
    throw DataLoss("blob {} does not match its digest; the coordinator's copy is damaged", digest);
  }
}

}  // namespace harrow::agent

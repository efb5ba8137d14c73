#include "agent/link/retry.h"

#include <utility>

#include "common/base/log.h"
#include "common/base/times.h"

namespace harrow::agent {

bool IsRejection(const Error& error) {
  return error.code() == absl::StatusCode::kInvalidArgument || error.code() == absl::StatusCode::kOutOfRange;
}

bool IsRetryable(const Error& error) { return IsOutage(error) || error.code() == absl::StatusCode::kResourceExhausted; }

void BackOff(const Error& error, grpc::Channel& channel, const StopFlag& stop) {
  if (error.code() == absl::StatusCode::kResourceExhausted) {
    stop.Await(absl::Seconds(1));
  } else {
    PauseForReconnection(channel);
  }
}

void Retrier::NoteOutage(const Error& outage) {
  if (std::exchange(has_met_outage_, true)) return;
  log::Warning("a transfer of attempt {} was cut off ({}); it goes on from there", attempt_, outage.what());
}

void Retrier::CheckTimeout(const Error& refusal) {
  if (!deadline_) {
    log::Warning("attempt {} waits for up to {}: {}", attempt_, HumanDuration(timeout_), refusal.what());
    deadline_ = SteadyNow() + timeout_;
  }
  if (SteadyNow() >= *deadline_) throw FailedPrecondition("{}", refusal.what());
}

}  // namespace harrow::agent

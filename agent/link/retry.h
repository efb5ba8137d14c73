#pragma once

#include <absl/time/time.h>

#include <optional>
#include <utility>

#include "common/base/error.h"
#include "common/model/ids.h"
#include "common/rpc/connection.h"
#include "common/supervision/stop_flag.h"

namespace harrow::agent {

// Whether the coordinator will never take what was sent.
bool IsRejection(const Error& error);

// Whether the same call may work later: the coordinator is away, short of disk, or limiting the rate.
bool IsRetryable(const Error& error);

// The pause before that.
void BackOff(const Error& error, grpc::Channel& channel, const StopFlag& stop);

// Repeats the calls of one transfer until `stop`: through an outage of any length, and a lack of room until `timeout`.
class Retrier {
 public:
  Retrier(grpc::Channel& channel, AttemptId attempt, absl::Duration timeout, const StopFlag& stop)
      : channel_(channel), attempt_(std::move(attempt)), timeout_(timeout), stop_(stop) {}

  template <typename Action>
  auto Run(const Action& action) {
    while (true) {
      try {
        return action();
      } catch (const Error& error) {
        if (!IsRetryable(error) || stop_.IsRaised()) throw;
        IsOutage(error) ? NoteOutage(error) : CheckTimeout(error);
        BackOff(error, channel_, stop_);
      }
    }
  }

 private:
  void NoteOutage(const Error& outage);
  void CheckTimeout(const Error& refusal);

  grpc::Channel& channel_;
  AttemptId attempt_;
  absl::Duration timeout_;
  const StopFlag& stop_;
  std::optional<absl::Time> deadline_;
  bool has_met_outage_ = false;
};

}  // namespace harrow::agent

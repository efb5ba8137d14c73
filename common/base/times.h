#pragma once

#include <absl/time/time.h>
#include <google/protobuf/duration.pb.h>
#include <google/protobuf/timestamp.pb.h>

#include <string>

namespace harrow {

// Reads "90s", "3h" or "1h30m". A bare number is refused: CI systems disagree on its unit.
absl::Duration ParseDuration(const std::string& text);

// Two units at most: "0.4s", "12s", "3m05s", "2h10m".
std::string HumanDuration(absl::Duration duration);

absl::Duration FromProto(const google::protobuf::Duration& duration);
absl::Time FromProto(const google::protobuf::Timestamp& time);
google::protobuf::Duration ToProto(absl::Duration duration);
google::protobuf::Timestamp ToProto(absl::Time time);

// Time that never jumps, for leases and timeouts. Only differences mean anything.
absl::Time SteadyNow();

}  // namespace harrow

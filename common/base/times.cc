#include "common/base/times.h"

#include <absl/strings/numbers.h>

#include <chrono>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {

absl::Duration ParseDuration(const std::string& text) {
  absl::Duration duration;
  if (int days = 0; text.ends_with('d') && absl::SimpleAtoi(text.substr(0, text.size() - 1), &days)) {
    duration = days * absl::Hours(24);
  } else if (!absl::ParseDuration(text, &duration)) {
    duration = absl::ZeroDuration();
  }
  if (duration < absl::Milliseconds(1) || duration > absl::Hours(24 * 365)) {
    throw InvalidInput("{} is not a duration between 1ms and a year; write it with a unit, as in 90s, 1h30m or 7d",
                       Quoted(text));
  }
  return duration;
}

std::string HumanDuration(absl::Duration duration) {
  if (duration < absl::Seconds(10)) {
    return fmt::format("{:g}s", static_cast<double>(duration / absl::Milliseconds(100)) / 10);
  }
  const int64_t seconds = absl::ToInt64Seconds(duration);
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
}

absl::Duration FromProto(const google::protobuf::Duration& duration) {
  return absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
}

absl::Time FromProto(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

google::protobuf::Duration ToProto(absl::Duration duration) {
  google::protobuf::Duration proto;
  proto.set_seconds(absl::IDivDuration(duration, absl::Seconds(1), &duration));
  proto.set_nanos(static_cast<int32_t>(absl::ToInt64Nanoseconds(duration)));
  return proto;
}

google::protobuf::Timestamp ToProto(absl::Time time) {
  const timespec parts = absl::ToTimespec(time);
  google::protobuf::Timestamp proto;
  proto.set_seconds(parts.tv_sec);
  proto.set_nanos(static_cast<int32_t>(parts.tv_nsec));
  return proto;
}

absl::Time SteadyNow() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace harrow

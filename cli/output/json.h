#pragma once

#include <nlohmann/json.hpp>

#include "common/base/names.h"
#include "common/base/times.h"
#include "harrow/v1/job.pb.h"

// The pieces that records are made of. Only the files that build records include this.
namespace harrow::cli {

using Json = nlohmann::ordered_json;

// RFC 3339 in UTC, or null.
inline Json TimeJson(const google::protobuf::Timestamp& time) {
  return time.seconds() == 0 ? Json()
                             : Json(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", FromProto(time), absl::UTCTimeZone()));
}

inline Json TextsJson(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  return Names(texts.begin(), texts.end());
}

template <typename Items, typename Convert>
Json ArrayOf(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace harrow::cli

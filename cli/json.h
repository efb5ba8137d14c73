#pragma once

#include <nlohmann/json.hpp>

#include "harrow/v1/job.pb.h"

// The pieces that records are made of. Only the files that build records include this.
namespace harrow::cli {

using Json = nlohmann::ordered_json;

// RFC 3339 in UTC, or null.
Json TimeJson(const google::protobuf::Timestamp& time);
Json TextsJson(const google::protobuf::RepeatedPtrField<std::string>& texts);
Json ResultJson(const v1::Result& result);

template <typename Items, typename Convert>
Json ArrayOf(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace harrow::cli

#include "coordinator/store/sql/json.h"

#include <nlohmann/json.hpp>

namespace harrow::store {
namespace {

template <typename Collection>
Collection FromJson(const std::string& json) {
  return json.empty() || json == "{}" ? Collection() : nlohmann::json::parse(json).get<Collection>();
}

}  // namespace

std::string ToJson(const Names& names) { return nlohmann::json(names).dump(); }
std::string ToJson(const Values& values) { return nlohmann::json(values).dump(); }
std::string ToJson(const Metrics& metrics) { return nlohmann::json(metrics).dump(); }

Names NamesFromJson(const std::string& json) { return FromJson<Names>(json); }
Values ValuesFromJson(const std::string& json) { return FromJson<Values>(json); }
Metrics MetricsFromJson(const std::string& json) { return FromJson<Metrics>(json); }

}  // namespace harrow::store

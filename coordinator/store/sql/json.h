#pragma once

#include <map>
#include <string>

#include "common/base/names.h"

// Small collections are stored as JSON, which SQLite and people can both read. "" reads as an empty collection.
namespace harrow::store {

using Metrics = std::map<std::string, double>;

std::string ToJson(const Names& names);
std::string ToJson(const Values& values);
std::string ToJson(const Metrics& metrics);

Names NamesFromJson(const std::string& json);
Values ValuesFromJson(const std::string& json);
Metrics MetricsFromJson(const std::string& json);

}  // namespace harrow::store

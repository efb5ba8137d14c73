#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/base/names.h"
#include "harrow/v1/types.pb.h"

namespace harrow::verdict {

// The expectations that hold for one task on one device, by case.
class Expected {
 public:
  void Consider(const v1::Expectation& expectation);
  // Null if none covers the case.
  const v1::Expectation* For(const std::string& name) const;

 private:
  std::map<std::string, const v1::Expectation*> by_case_;
};

// One suite's expectations.
class Expectations {
 public:
  // Oldest first.
  void Add(v1::Expectation expectation);
  // `facts` are the device's and its agent's labels. The result points into this object.
  Expected For(const std::string& model, const Values& variant, const Values& facts) const;

 private:
  std::unordered_map<std::string, std::vector<v1::Expectation>> by_model_;
};

// Whether `values` has every value of an expectation's variant or labels.
bool IsWithin(const google::protobuf::Map<std::string, std::string>& scope, const Values& values);

}  // namespace harrow::verdict

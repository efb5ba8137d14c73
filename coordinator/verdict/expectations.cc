#include "coordinator/verdict/expectations.h"

#include <algorithm>

#include "common/model/precedence.h"

namespace harrow::verdict {

void Expected::Consider(const v1::Expectation& expectation) {
  const v1::Expectation*& best = by_case_[expectation.case_()];
  if (best == nullptr || Precedence(expectation) >= Precedence(*best)) best = &expectation;
}

const v1::Expectation* Expected::For(const std::string& name) const {
  auto found = by_case_.find(name);
  if (found == by_case_.end()) found = by_case_.find("*");
  return found == by_case_.end() ? nullptr : found->second;
}

void Expectations::Add(v1::Expectation expectation) {
  auto& of_model = by_model_[expectation.model()];
  of_model.push_back(std::move(expectation));
}

Expected Expectations::For(const std::string& model, const Values& variant, const Values& facts) const {
  Expected expected;
  const auto of_model = by_model_.find(model);
  if (of_model == by_model_.end()) return expected;
  for (const v1::Expectation& expectation : of_model->second) {
    if (IsWithin(expectation.variant(), variant) && IsWithin(expectation.labels(), facts)) {
      expected.Consider(expectation);
    }
  }
  return expected;
}

bool IsWithin(const google::protobuf::Map<std::string, std::string>& scope, const Values& values) {
  return std::ranges::all_of(scope, [&](const auto& wanted) {
    const auto value = values.find(wanted.first);
    return value != values.end() && value->second == wanted.second;
  });
}

}  // namespace harrow::verdict

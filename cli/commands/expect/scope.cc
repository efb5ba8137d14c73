#include "cli/commands/expect/scope.h"

#include <absl/strings/numbers.h>
#include <absl/time/clock.h>

#include <algorithm>

#include "cli/arguments/dates.h"
#include "cli/commands/expect/baseline_word.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/precedence.h"

namespace harrow::cli {

SuiteAxes::SuiteAxes(Client& client) {
  const v1::ListSuitesResponse stored = client.Call(v1::ListSuitesRequest());
  for (const v1::Suite& suite : stored.suites()) {
    plan::SuiteSpec& spec = suites_[suite.name()];
    spec.set_name(suite.name());
    spec.set_version(suite.version());
    for (const auto& axis : suite.axes()) {
      auto& copy = *spec.add_axes();
      copy.set_name(axis.name());
      *copy.mutable_values() = axis.values();
    }
  }
}

plan::SuiteSpec SuiteAxes::Of(const std::string& name) const {
  if (IsStored(name)) return suites_.at(name);
  plan::SuiteSpec spec;
  spec.set_name(name);
  return spec;
}

void SuiteAxes::CheckVariant(const std::string& suite, const Values& variant) const {
  if (!IsStored(suite)) return;
  std::map<std::string, Names> axes;
  for (const auto& axis : suites_.at(suite).axes()) axes[axis.name()] = {axis.values().begin(), axis.values().end()};
  for (const auto& [axis, value] : variant) {
    if (!axes.contains(axis)) throw InvalidInput("suite {}: {}", suite, UnknownName("axis", axis, KeysOf(axes)));
    if (!value.empty() && std::ranges::count(axes.at(axis), value) == 0) {
      throw InvalidInput("suite {}: {}", suite, UnknownName(axis, value, axes.at(axis)));
    }
  }
}

std::string Contradiction(const TextMap& scope, const Values& other) {
  for (const auto& [name, value] : other) {
    if (scope.contains(name) && scope.at(name) != value) return name;
  }
  return "";
}

bool HasAll(const TextMap& scope, const Values& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& named) {
    return scope.contains(named.first) ? scope.at(named.first) == named.second : named.second.empty();
  });
}

bool IsExpired(const v1::Expectation& expectation) {
  return expectation.has_expires_at() && FromProto(expectation.expires_at()) <= absl::Now();
}

bool Overrules(const v1::Expectation& one, const v1::Expectation& other) {
  return one.model() == other.model() && one.case_() == other.case_() && !IsExpired(one) &&
         Precedence(one) > Precedence(other) && Expected(one) != Expected(other) &&
         Contradiction(one.variant(), Sorted(other.variant())).empty() &&
         Contradiction(one.labels(), Sorted(other.labels())).empty();
}

Values ScopeOption(const Arguments& arguments, const std::string& option) {
  Values scope;
  for (const std::string& assignment : arguments.List(option)) {
    Values one = ParseAssignments({assignment}, option);
    scope.merge(one);
    if (one.empty() || scope.at(one.begin()->first) == one.begin()->second) continue;
    throw InvalidInput("{} gives {} two values; run the command once for each", option, Quoted(one.begin()->first));
  }
  return scope;
}

void AddToScope(TextMap& scope, const Values& values) {
  for (const auto& [name, value] : values) {
    if (!value.empty()) scope[name] = value;
  }
}

v1::Expectation SharedFieldsOf(const Arguments& arguments) {
  v1::Expectation shared;
  AddToScope(*shared.mutable_labels(), ScopeOption(arguments, "--label"));
  shared.set_reason(std::string(Trimmed(arguments.Text("--reason"))));
  if (arguments.Has("--expires")) {
    *shared.mutable_expires_at() = ToProto(ParseFuture(arguments.Text("--expires"), "--expires"));
  }
  return shared;
}

Expectations StoredExpectations(Client& client, const std::string& suite, const std::string& model) {
  v1::ListExpectationsRequest request;
  request.set_suite(suite);
  request.set_model(model);
  Expectations stored;
  client.ForEachPage(request, [&](const auto& page) {
    stored.insert(stored.end(), page.expectations().begin(), page.expectations().end());
  });
  return stored;
}

}  // namespace harrow::cli

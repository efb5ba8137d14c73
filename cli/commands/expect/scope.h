#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cli/arguments/command.h"
#include "cli/client/client.h"
#include "cli/output/descriptions.h"
#include "common/model/suite_file.h"

// Where and until when an expectation applies.
namespace harrow::cli {

using Expectations = std::vector<v1::Expectation>;

// The stored suites, with their axes.
class SuiteAxes {
 public:
  explicit SuiteAxes(Client& client);

  Names names() const { return KeysOf(suites_); }
  bool IsStored(const std::string& name) const { return suites_.contains(name); }
  // Only a name, if the suite is not stored.
  plan::SuiteSpec Of(const std::string& name) const;
  // Refuses an axis or a value that a stored suite does not have.
  void CheckVariant(const std::string& suite, const Values& variant) const;

 private:
  std::map<std::string, plan::SuiteSpec> suites_;
};

// The first name to which the two give different values. Empty if there is none.
std::string Contradiction(const TextMap& scope, const Values& other);

// Whether `scope` has each of these values. An empty one stands for a name that it does not have.
bool HasAll(const TextMap& scope, const Values& wanted);

bool IsExpired(const v1::Expectation& expectation);

// Whether some result of their suite fits both, and `one` decides it otherwise than `other` would.
bool Overrules(const v1::Expectation& one, const v1::Expectation& other);

// Reads `--variant dtype=float32,mode=training`.
Values ScopeOption(const Arguments& arguments, const std::string& option);

// Leaves out the empty values.
void AddToScope(TextMap& scope, const Values& values);

// An expectation with only what `--label`, `--reason` and `--expires` say.
v1::Expectation SharedFieldsOf(const Arguments& arguments);

// An empty suite or model stands for all.
Expectations StoredExpectations(Client& client, const std::string& suite, const std::string& model);

}  // namespace harrow::cli

#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/client.h"
#include "cli/output/phrases.h"
#include "common/suite_file.h"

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

// Of two that fit a result, the higher decides.
size_t Specificity(const v1::Expectation& expectation);

bool IsExpired(const v1::Expectation& expectation);

// Reads "2026-03-19", an RFC 3339 time, or a time from now such as "30d".
google::protobuf::Timestamp ParseExpiry(const std::string& text);

}  // namespace harrow::cli

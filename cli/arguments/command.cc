#include "cli/arguments/command.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::cli {

std::string Arguments::Text(const std::string& option, const std::string& otherwise) const {
  return Has(option) ? All(option).back() : otherwise;
}

uint32_t Arguments::Number(const std::string& option, uint32_t otherwise) const {
  if (Has(option) && !absl::SimpleAtoi(Text(option), &otherwise)) {
    throw InvalidInput("{} takes a whole number, not {}", option, Quoted(Text(option)));
  }
  return otherwise;
}

Names Arguments::List(const std::string& option) const {
  Names items;
  for (const std::string& value : All(option)) std::ranges::move(SplitCommas(value), std::back_inserter(items));
  return items;
}

Option Flag(std::string name, std::string help) { return {std::move(name), Option::Kind::kFlag, "", std::move(help)}; }

Option Optional(std::string name, std::string value_name, std::string help) {
  return {std::move(name), Option::Kind::kOptional, std::move(value_name), std::move(help)};
}

Option Repeated(std::string name, std::string value_name, std::string help) {
  return {std::move(name), Option::Kind::kRepeated, std::move(value_name), std::move(help)};
}

Option Required(std::string name, std::string help) {
  return {std::move(name), Option::Kind::kRequired, "", std::move(help)};
}

Option JobArgument() {
  return Required("JOB", "An id, `last`, or a name (its latest whole job; NAME~1 is the one before)");
}

Option FormatOption() { return Optional("--format", "FORMAT", "table (the default), json or csv"); }

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace harrow::cli

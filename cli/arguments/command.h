#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/names.h"

// Commands are declared as data beside their code. Only main.cc knows the library that parses them.
namespace harrow::cli {

enum class ExitCode : std::uint8_t {
  kSuccess = 0,
  kJobFailed = 1,
  kBadInput = 2,
  kJobIncomplete = 3,
  kNoAccess = 4,
  kInterrupted = 130,
};

struct Option {
  enum class Kind : std::uint8_t { kFlag, kOptional, kRequired, kRepeated };

  // "--name", "-f,--follow", or "JOB" for a positional argument.
  std::string name;
  Kind kind = Kind::kOptional;
  std::string value_name;
  std::string help;
};

// What the user gave, by each option's last name.
class Arguments {
 public:
  explicit Arguments(std::map<std::string, Names> values) : values_(std::move(values)) {}

  bool Has(const std::string& option) const { return !All(option).empty(); }
  std::string Text(const std::string& option, const std::string& otherwise = "") const;
  uint32_t Number(const std::string& option, uint32_t otherwise) const;
  const Names& All(const std::string& option) const { return values_.at(option); }
  // Also splits each value at its commas.
  Names List(const std::string& option) const;

 private:
  std::map<std::string, Names> values_;
};

struct Command {
  // "jobs", or "agent add" under the command "agent".
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  // Null for a command that only groups others.
  ExitCode (*run)(const Arguments&) = nullptr;
};

using Options = std::vector<Option>;
using Commands = std::vector<Command>;

Option Flag(std::string name, std::string help);
Option Optional(std::string name, std::string value_name, std::string help);
Option Repeated(std::string name, std::string value_name, std::string help);
Option Required(std::string name, std::string help);
Option JobArgument();
Option FormatOption();

Options operator+(Options first, const Options& second);

}  // namespace harrow::cli

#include "cli/arguments/completion.h"

#include "common/base/text.h"

namespace harrow::cli {
namespace {

Names OptionsOf(const Command& command) {
  Names names = {"--help"};
  for (const Option& option : command.options) {
    for (const std::string& name : SplitCommas(option.name)) {
      if (name.starts_with("--")) names.push_back(name);
    }
  }
  return names;
}

}  // namespace

Names Completions(const Commands& commands, std::span<const std::string> words) {
  if (words.empty()) return {};
  std::string before;
  for (const std::string& word : words.first(words.size() - 1)) before += word + ' ';
  const std::string& begun = words.back();

  Names choices = before.empty() && begun.starts_with('-') ? Names{"--help", "--version"} : Names();
  for (const Command& command : commands) {
    if (command.name.starts_with(before) && command.name.find(' ', before.size()) == std::string::npos) {
      choices.push_back(command.name.substr(before.size()));
    } else if (command.run != nullptr && before.starts_with(command.name + ' ') && begun.starts_with('-')) {
      choices = OptionsOf(command);
    }
  }
  std::erase_if(choices, [&](const std::string& choice) { return !choice.starts_with(begun); });
  return choices;
}

}  // namespace harrow::cli

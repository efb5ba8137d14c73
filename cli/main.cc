#include <absl/strings/str_join.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "cli/arguments/command.h"
#include "cli/arguments/completion.h"
#include "cli/commands/commands.h"
#include "cli/output/terminal.h"
#include "common/base/text.h"
#include "common/program/version.h"
#include "common/rpc/connection.h"

namespace harrow::cli {
namespace {

std::string LastName(const Option& option) { return option.name.substr(option.name.find(',') + 1); }

// A positional argument that takes any number of words, such as FILE...
bool IsVariadic(const Option& option) {
  return option.kind == Option::Kind::kRepeated && !option.name.starts_with('-');
}

// How many words CLI11 is to read. It would split `[a,b]` in two, so what follows `--` goes to a variadic as it is.
size_t WordsToParse(const Names& words, const Commands& commands) {
  const auto dashes = std::ranges::find(words, "--");
  const std::string line = absl::StrJoin(words.begin() + 1, dashes, " ") + ' ';
  const bool is_variadic = std::ranges::any_of(commands, [&](const Command& command) {
    return line.starts_with(command.name + ' ') && std::ranges::any_of(command.options, IsVariadic);
  });
  return is_variadic ? dashes - words.begin() : words.size();
}

CLI::App* Declare(CLI::App& root, const Command& command) {
  const size_t space = command.name.find(' ');
  CLI::App& parent = space == std::string::npos ? root : *root.get_subcommand(command.name.substr(0, space));
  CLI::App* app = parent.add_subcommand(command.name.substr(space + 1), command.summary);
  app->footer("Example:\n  " + command.example);
  app->allow_extras(command.run == nullptr);
  for (const Option& option : command.options) {
    if (option.kind == Option::Kind::kFlag) {
      app->add_flag(option.name, option.help);
      continue;
    }
    CLI::Option* declared = app->add_option(option.name, CLI::callback_t(), option.help)->type_name(option.value_name);
    declared->required(option.kind == Option::Kind::kRequired);
    if (option.kind == Option::Kind::kRepeated) declared->take_all()->allow_extra_args(IsVariadic(option));
  }
  return app;
}

Arguments ArgumentsOf(const CLI::App& app, const Command& command, std::span<const std::string> verbatim) {
  std::map<std::string, Names> values;
  for (const Option& option : command.options) {
    Names& given = values[LastName(option)] = app.get_option(LastName(option))->results();
    if (IsVariadic(option)) given.insert(given.end(), verbatim.begin(), verbatim.end());
  }
  return Arguments(std::move(values));
}

// The innermost command that the arguments got to, and how to ask for its help.
std::pair<const CLI::App*, std::string> Reached(const CLI::App& root) {
  const CLI::App* app = &root;
  std::string path = root.get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    path += ' ' + app->get_name();
  }
  return {app, path + " --help"};
}

ExitCode Run(int argc, char** argv) {
  for (const std::string_view argument : std::span(argv, argc)) {
    if (ValidUtf8(argument) != argument) throw InvalidInput("the argument {} is not UTF-8", Quoted(argument));
  }
  const Commands commands = AllCommands();
  const Names words(argv, argv + argc);
  // For the scripts in deploy/completion/.
  if (words.size() > 1 && words[1] == "--complete") {
    for (const std::string& word : Completions(commands, std::span(words).subspan(2))) Out().PrintLine(word);
    return ExitCode::kSuccess;
  }
  CLI::App root("Runs model test suites across a lab's GPUs, and says what broke.", "harrow");
  root.set_version_flag("--version", std::string("harrow ") + kVersion);
  root.require_subcommand(0, 1)->allow_extras();
  root.footer("Example:\n  harrow run quickstart.yaml\n  harrow results last\n  harrow dashboard");
  std::map<const CLI::App*, const Command*> declared;
  for (const Command& command : commands) declared[Declare(root, command)] = &command;

  const size_t parsed = WordsToParse(words, commands);
  try {
    root.parse(static_cast<int>(parsed), argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw InvalidInput("{}; see `{}`", error.what(), Reached(root).second);
    root.exit(error);
    return ExitCode::kSuccess;
  }
  const auto [app, help] = Reached(root);
  const Names extras = root.remaining(true);
  if (app != &root && declared.at(app)->run != nullptr) {
    if (std::ranges::any_of(extras, [](const std::string& extra) { return extra != "--"; })) {
      throw InvalidInput("{} was not expected; see `{}`", Quoted(extras.front()), help);
    }
    const auto verbatim = std::span(words).subspan(std::min(parsed + 1, words.size()));
    return declared.at(app)->run(ArgumentsOf(*app, *declared.at(app), verbatim));
  }
  Names choices;
  for (const CLI::App* sub : app->get_subcommands({})) choices.push_back(sub->get_name());
  if (!extras.empty()) throw InvalidInput("{}\nSee `{}`.", UnknownName("command", extras.front(), choices), help);
  Err().Print(root.help());
  return ExitCode::kBadInput;
}

ExitCode ExitCodeOf(const Error& error) {
  using enum absl::StatusCode;
  const bool is_refusal = error.code() == kUnauthenticated || error.code() == kPermissionDenied ||
                          error.code() == kResourceExhausted || error.code() == kUnimplemented;
  const bool is_down = IsOutage(error) || error.code() == kInternal;
  return is_refusal || is_down ? ExitCode::kNoAccess : ExitCode::kBadInput;
}

}  // namespace
}  // namespace harrow::cli

int main(int argc, char** argv) {
  using harrow::cli::ExitCode;
  harrow::SetUpGrpc();
  try {
    const ExitCode code = harrow::cli::Run(argc, argv);
    harrow::cli::Out().Flush();
    return static_cast<int>(code);
  } catch (const std::exception& failure) {
    harrow::cli::PrintError(failure.what());
    const auto* error = dynamic_cast<const harrow::Error*>(&failure);
    return static_cast<int>(error == nullptr ? ExitCode::kBadInput : harrow::cli::ExitCodeOf(*error));
  }
}

#pragma once

#include <absl/strings/str_join.h>

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/yaml.h"
#include "common/program/version.h"

// The command line of either daemon. It is all in this header because CLI11 is slow to compile: only a main.cc
// includes it.
namespace harrow {

namespace detail {

inline Names OptionValues(const Yaml& setting, const CLI::Option& option) {
  if (setting.IsText()) return {setting.Text()};
  if (option.get_items_expected_max() <= 1) return {absl::StrJoin(setting.Texts(), ",")};
  Names values;
  if (setting.IsMap()) {
    for (const Yaml& entry : setting.Entries()) values.push_back(entry.key() + '=' + entry.Text());
  } else {
    for (const Yaml& item : setting.Arguments()) values.push_back(item.Text());
  }
  return values;
}

// The file's keys are the options' names. What the command line has set stays.
inline void ApplyConfigFile(CLI::App& app, const std::string& path) {
  const Yaml file = Yaml::Parse(ReadFile(path), path);
  Names keys;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_configurable()) keys.push_back(option->get_lnames().front());
  }
  file.AllowKeys(keys);
  for (const Yaml& setting : file.Entries()) {
    CLI::Option& option = *app.get_option("--" + setting.key());
    if (option.count() > 0 || !setting.IsSet()) continue;
    if (setting.IsText() && setting.Text().starts_with("~/")) {
      setting.Fail("only a shell knows ~; write the whole path");
    }
    try {
      option.add_result(OptionValues(setting, option))->run_callback();
    } catch (const CLI::ParseError& error) {
      setting.Fail(error.what());
    }
  }
}

}  // namespace detail

// Adds --version, --config and --log-format to the app's own options, and fills those in. Returns an exit code if the
// program has nothing more to do.
inline std::optional<int> ParseCommandLine(CLI::App& app, int argc, char** argv) {
  std::string config;
  std::string log_format = "text";
  app.set_version_flag("--version", app.get_name() + ' ' + kVersion);
  app.add_option("--config", config, "Options in YAML, such as `data: DIR`; those given here go first")
      ->check(CLI::ExistingFile.description(""))
      ->type_name("FILE")
      ->configurable(false);
  app.add_option("--log-format", log_format, "text, or json for one object a line")
      ->check(CLI::IsMember({"text", "json"}).description(""))
      ->type_name("FORMAT")
      ->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!config.empty()) detail::ApplyConfigFile(app, config);
  if (log_format == "json") log::UseJson();
  return std::nullopt;
}

// Logs why the daemon cannot go on, and returns its exit code: 2 for bad settings, which no restart would mend.
inline int ReportFatal(const std::exception& failure) {
  log::Error("{}", failure.what());
  const auto* error = dynamic_cast<const Error*>(&failure);
  return error != nullptr && error->code() == absl::StatusCode::kInvalidArgument ? 2 : 1;
}

}  // namespace harrow

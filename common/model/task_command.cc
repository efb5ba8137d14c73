#include "common/model/task_command.h"

#include <absl/strings/str_join.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"

namespace harrow {
namespace {

Names ResolveArguments(const v1::Assignment& assignment, const fs::path& suite) {
  Values values = Sorted(assignment.params());
  values.merge(Sorted(assignment.variant()));
  values["model"] = assignment.model();
  Names arguments;
  for (const std::string& argument : assignment.command()) {
    const std::string filled = FillPlaceholders(argument, values);
    // By the text as the suite wrote it: a model or a param that starts with ./ stays as it is.
    arguments.push_back(argument.starts_with("./") ? suite.string() + filled.substr(1) : filled);
  }
  return arguments;
}

}  // namespace

ProcessSpec TaskCommand(const v1::Assignment& assignment, const std::string& agent, const v1::Device& device,
                        const TaskPaths& paths, Values inherited) {
  Values variables = std::move(inherited);
  std::erase_if(variables, [&](const auto& variable) {
    const std::string& name = variable.first;
    return name.starts_with("HARROW_") || std::ranges::count(kDeviceMasks, name) > 0 ||
           assignment.secrets().contains(name);
  });
  for (const auto& [name, value] : assignment.secrets()) {
    if (!value.empty()) variables[name] = value;
  }
  for (const auto& [name, value] : device.env()) variables[name] = value;
  for (const auto& [name, value] : assignment.params()) variables["HARROW_PARAM_" + VariableName(name)] = value;
  for (const auto& [name, value] : assignment.variant()) variables["HARROW_AXIS_" + VariableName(name)] = value;
  variables["PWD"] = paths.work;
  variables.insert({{"HARROW_SUITE_DIR", paths.suite},
                    {"HARROW_ENV", paths.environment},
                    {"HARROW_INPUTS", paths.inputs},
                    {"HARROW_CACHE", paths.cache},
                    {"HARROW_AGENT", agent},
                    {"HARROW_DEVICE", device.id()},
                    {"HARROW_DEVICES", absl::StrJoin(assignment.device_ids(), ",")},
                    {"HARROW_VENDOR", device.vendor()},
                    {"HARROW_ARCH", device.arch()},
                    {"HARROW_JOB", std::to_string(assignment.job_id())},
                    {"HARROW_ATTEMPT", std::to_string(assignment.number())}});
  if (assignment.kind() == v1::ATTEMPT_KIND_PREPARE) {
    variables["HARROW_VERSIONS"] = paths.versions;
  } else if (assignment.kind() == v1::ATTEMPT_KIND_DISCOVER) {
    variables.insert({{"HARROW_LIST", paths.list}, {"HARROW_EXPECT", paths.expect}});
  } else {
    variables.insert(
        {{"HARROW_MODEL", assignment.model()}, {"HARROW_RESULTS", paths.results}, {"HARROW_OUTPUTS", paths.outputs}});
  }
  if (!assignment.selections().empty()) variables["HARROW_SELECTION"] = paths.selection;
  return {.arguments = ResolveArguments(assignment, paths.suite),
          .environment = std::move(variables),
          .directory = paths.work};
}

std::string SelectionLines(const v1::Assignment& assignment) {
  std::string lines;
  for (const v1::Selection& selection : assignment.selections()) {
    std::string line;
    if (!google::protobuf::util::MessageToJsonString(selection, &line).ok()) throw DataLoss("a selection is damaged");
    lines += line + '\n';
  }
  return lines;
}

Values RendezvousAt(int port) {
  const std::string number = std::to_string(port);
  return {{"HARROW_PORT", number}, {"MASTER_ADDR", "127.0.0.1"}, {"MASTER_PORT", number}, {"PET_MASTER_PORT", number}};
}

Values ParseNameValueLines(std::string_view bytes) {
  constexpr size_t kMaxBytes = size_t{64} << 10;
  if (bytes.size() > kMaxBytes) {
    throw InvalidInput("it is over {} KiB; hand large things on as artifacts", kMaxBytes >> 10);
  }
  Values values;
  const std::string text = DecodeText(bytes);
  int number = 0;
  for (const std::string_view untrimmed : Split(text, '\n')) {
    ++number;
    const std::string_view line = Trimmed(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    const size_t equals = line.find('=');
    if (equals == 0 || equals == std::string_view::npos || line.find('\0') != std::string_view::npos) {
      throw InvalidInput("line {} is not name=value", number);
    }
    values[std::string(Trimmed(line.substr(0, equals)))] = Trimmed(line.substr(equals + 1));
  }
  return values;
}

}  // namespace harrow

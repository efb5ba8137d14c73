#include "cli/arguments/filters.h"

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::cli {

Options FilterOptions() {
  return {Repeated("--run", "ID", "Only these runs"),
          Repeated("--suite", "NAME", "Only these suites"),
          Repeated("--variant", "AXIS=VALUE", "Only these variants"),
          Repeated("--model", "NAME", "Only these models"),
          Repeated("--outcome", "WORD", "pass, fail, skip, timeout, crash, error or not_run"),
          Repeated("--verdict", "WORD", "ok, new_failure, known_failure, fixed, flaky, slower, skipped or missing"),
          Repeated("--agent", "NAME", "Only what ran on these agents")};
}

v1::Filter FilterOf(const Arguments& arguments) {
  v1::Filter filter;
  for (const std::string& run : arguments.List("--run")) filter.add_runs(run);
  for (const std::string& suite : arguments.List("--suite")) filter.add_suites(suite);
  for (const std::string& model : arguments.List("--model")) filter.add_models(model);
  for (const std::string& agent : arguments.List("--agent")) filter.add_agents(agent);
  for (const std::string& word : arguments.List("--outcome")) filter.add_outcomes(ParseWord<v1::Outcome>(word));
  for (const std::string& word : arguments.List("--verdict")) filter.add_verdicts(ParseWord<v1::Verdict>(word));
  *filter.mutable_variant() = VariantFilterOf(arguments);
  return filter;
}

google::protobuf::RepeatedPtrField<std::string> VariantFilterOf(const Arguments& arguments) {
  google::protobuf::RepeatedPtrField<std::string> pairs;
  for (const auto& [axis, values] : ParseChoices(arguments, "--variant")) {
    for (const std::string& value : values) pairs.Add(fmt::format("{}={}", axis, value));
  }
  return pairs;
}

Option ModelArgument() { return Optional("MODEL", "", "The model; may be left out if there is no doubt"); }

v1::ListAttemptsRequest AttemptsRequestOf(const Arguments& arguments) {
  v1::ListAttemptsRequest request;
  request.set_job(arguments.Text("JOB"));
  *request.mutable_filter() = FilterOf(arguments);
  if (arguments.Has("MODEL")) request.mutable_filter()->add_models(arguments.Text("MODEL"));
  return request;
}

std::map<std::string, Names> ParseChoices(const Arguments& arguments, const std::string& option) {
  std::map<std::string, Names> choices;
  for (const std::string& argument : arguments.All(option)) {
    std::string name;
    for (const std::string& part : SplitCommas(argument)) {
      const size_t equals = part.find('=');
      if (equals != std::string::npos) name = part.substr(0, equals);
      if (name.empty()) throw InvalidInput("{} takes NAME=VALUE, not {}", option, Quoted(argument));
      if (const std::string value = part.substr(equals + 1); !value.empty()) choices[name].push_back(value);
    }
  }
  return choices;
}

}  // namespace harrow::cli

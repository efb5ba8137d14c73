#include <absl/strings/str_join.h>

#include <algorithm>

#include "cli/arguments/standard_input.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/admin_records.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/model/model_list.h"
#include "common/model/suite_folder.h"

namespace harrow::cli {
namespace {

v1::Suite FindSuite(Client& client, const std::string& name) {
  Names names;
  const v1::ListSuitesResponse stored = client.Call(v1::ListSuitesRequest());
  for (const auto* suites : {&stored.suites(), &stored.built_in()}) {
    for (const v1::Suite& suite : *suites) {
      if (names.emplace_back(suite.name()) == name) return suite;
    }
  }
  throw NotFound("{}. Store a suite with `harrow suite push DIR`", UnknownName("suite", name, names));
}

std::string ListSizes(const v1::Suite& suite) {
  Names sizes;
  for (const auto& list : suite.lists()) sizes.push_back(fmt::format("{} ({})", list.name(), list.model_count()));
  return absl::StrJoin(sizes, ", ");
}

ExitCode PushSuite(const Arguments& arguments) {
  v1::PushSuiteRequest request;
  *request.mutable_folder() = ReadSuiteFolder(arguments.Text("DIR"));
  const v1::PushSuiteResponse pushed = Client().Call(request);
  for (const std::string& warning : pushed.warnings()) Note("note: " + warning);
  Note(fmt::format("Suite {} is now at version {:.12}.", pushed.name(), pushed.version()));
  return ExitCode::kSuccess;
}

ExitCode ListSuites(const Arguments& arguments) {
  Listing listing(FormatOf(arguments), RecordOf(v1::Suite()), {"SUITE", "VERSION", "PUSHED", "AXES", "LISTS"});
  const v1::ListSuitesResponse stored = Client().Call(v1::ListSuitesRequest());
  for (const v1::Suite& suite : stored.suites()) {
    Names axes;
    std::ranges::transform(suite.axes(), std::back_inserter(axes), &v1::Suite::Axis::name);
    listing.Add(RecordOf(suite), {suite.name(), fmt::format("{:.12}", suite.version()), LocalTime(suite.pushed_at()),
                                  absl::StrJoin(axes, ","), ListSizes(suite)});
  }
  listing.Finish("No suites. Store one with `harrow suite push DIR`.");
  Names built_in;
  std::ranges::transform(stored.built_in(), std::back_inserter(built_in), &v1::Suite::name);
  if (FormatOf(arguments) == Format::kTable && !built_in.empty()) {
    Note("These need no push: " + absl::StrJoin(built_in, ", "));
  }
  return ExitCode::kSuccess;
}

ExitCode ShowSuite(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  Client client;
  const v1::Suite suite = FindSuite(client, arguments.Text("SUITE"));
  if (format != Format::kTable) {
    PrintRecord(RecordOf(suite), format);
    return ExitCode::kSuccess;
  }
  Out().PrintLine(
      fmt::format("Suite {}, version {:.12}, pushed {}", suite.name(), suite.version(), LocalTime(suite.pushed_at())));
  Table table(Out(), {"KIND", "NAME", "VALUE"});
  for (const auto& axis : suite.axes()) table.Add({"axis", axis.name(), absl::StrJoin(axis.values(), ", ")});
  for (const auto& [name, value] : Sorted(suite.params())) table.Add({"param", name, value});
  for (const auto& list : suite.lists()) table.Add({"list", list.name(), Count(list.model_count(), "model")});
  table.FinishAsParagraph();
  return ExitCode::kSuccess;
}

ExitCode SetList(const Arguments& arguments) {
  const std::string path = arguments.Text("FILE");
  const Names models = ParseModelList(path == "-" ? ReadStandardInput() : ReadFile(path), path);
  if (models.empty()) throw InvalidInput("{} names no model; put one name on each line", path);
  v1::SetListRequest request;
  request.set_suite(arguments.Text("SUITE"));
  request.set_name(arguments.Text("NAME"));
  request.mutable_models()->Add(models.begin(), models.end());
  Client().Call(request);
  Note(fmt::format("List {} of suite {} has {}.", request.name(), request.suite(), Count(models.size(), "model")));
  return ExitCode::kSuccess;
}

ExitCode ShowList(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  Client client;
  if (!arguments.Has("NAME")) {
    const v1::Suite suite = FindSuite(client, arguments.Text("SUITE"));
    Listing listing(format, RecordOf("", v1::Suite::List()), {"LIST", "MODELS"});
    for (const auto& list : suite.lists()) {
      listing.Add(RecordOf(suite.name(), list), {list.name(), std::to_string(list.model_count())});
    }
    listing.Finish("The suite has no lists, so it runs as one task.");
    return ExitCode::kSuccess;
  }
  v1::GetListRequest request;
  request.set_suite(arguments.Text("SUITE"));
  request.set_name(arguments.Text("NAME"));
  const v1::GetListResponse list = client.Call(request);
  Listing listing(format, RecordOfModel(""), {"MODEL"});
  for (const std::string& model : list.models()) listing.Add(RecordOfModel(model), {model});
  listing.Finish("The list is empty. Load it with `harrow list set`.");
  return ExitCode::kSuccess;
}

ExitCode RemoveList(const Arguments& arguments) {
  v1::DeleteListRequest request;
  request.set_suite(arguments.Text("SUITE"));
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Suite {} no longer has the list {}.", request.suite(), request.name()));
  return ExitCode::kSuccess;
}

}  // namespace

Commands SuiteCommands() {
  const Option suite = Required("SUITE", "A stored suite");
  const Option list = Required("NAME", "The list's name");
  return {{"suite", "Store and inspect suites", "harrow suite push deploy/suites/torch-zoo"},
          {"suite push",
           "Store a folder as its suite's current version",
           "harrow suite push deploy/suites/torch-zoo",
           {Required("DIR", "A folder with a suite.yaml")},
           PushSuite},
          {"suite list", "List the stored suites", "harrow suite list", {FormatOption()}, ListSuites},
          {"suite show",
           "Print a suite's axes, params and lists",
           "harrow suite show torch-zoo",
           {suite, FormatOption()},
           ShowSuite},
          {"list", "Manage a suite's lists of models", "harrow list set torch-zoo vision models.txt"},
          {"list set",
           "Create or replace a list",
           "harrow list set torch-zoo vision models.txt",
           {suite, list, Required("FILE", "One model on each line; - for standard input")},
           SetList},
          {"list show",
           "Print a list's models, or a suite's lists",
           "harrow list show torch-zoo smoke",
           {suite, Optional("NAME", "", "The list's name"), FormatOption()},
           ShowList},
          {"list remove", "Remove a list", "harrow list remove torch-zoo vision", {suite, list}, RemoveList}};
}

}  // namespace harrow::cli

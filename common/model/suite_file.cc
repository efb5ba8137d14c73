#include "common/model/suite_file.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "common/base/paths.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/base/yaml.h"
#include "common/model/model_list.h"
#include "common/model/requirements.h"
#include "common/model/suite_folder.h"
#include "common/model/variant.h"
#include "common/model/words.h"

namespace harrow {
namespace {

constexpr absl::Duration kDefaultTimeout = absl::Hours(1);
constexpr int kMaxOverrides = 1000;

class SuiteParser {
 public:
  explicit SuiteParser(const v1::SuiteFolder& folder) : folder_(folder) {}

  Suite Parse() && {
    const Yaml file = LoadFile();
    file.AllowKeys(
        {"name",    "axes",        "params",    "lists",     "prepare",      "command",           "results",
         "metrics", "timeout",     "secrets",   "artifacts", "memory_limit", "no_output_timeout", "confined",
         "devices", "card_memory", "overrides", "source",    "discover",     "selects",           "reusable"});
    const Yaml name = file["name"];
    if (!name.IsSet()) file.Fail("the suite has no `name`; add one");
    name.Blame([&] { CheckName("a suite", name.Text()); });
    spec().set_name(name.Text());

    ParseParams(file["params"]);
    // Before the axes and the model join the placeholders: a host is prepared once for all of them.
    ParseSource(file["source"]);
    ParsePrepare(file["prepare"]);
    ParseDiscover(file["discover"]);
    ParseAxes(file["axes"]);
    placeholders_["model"];
    ParseCommand(file["command"], *spec().mutable_command());
    ParseLimits(file);
    ParseOverrides(file["overrides"]);

    ParseLists(file["lists"]);
    ParseResults(file["results"], file["metrics"]);
    ParseSelects(file["selects"]);
    ParseReusable(file["reusable"]);
    ParseSecrets(file["secrets"]);
    ParseArtifacts(file["artifacts"]);
    spec().set_is_unconfined(file["confined"].IsSet() && !file["confined"].Boolean());
    return std::move(suite_);
  }

 private:
  plan::SuiteSpec& spec() { return suite_.spec; }

  std::string Located(const std::string& path) const { return (fs::path(folder_.origin()) / path).lexically_normal(); }

  Yaml LoadFile() const {
    for (const char* name : {"suite.yaml", "suite.yml", "suite.json"}) {
      if (const auto* file = FindFile(folder_, name)) return Yaml::Parse(file->content(), Located(name));
    }
    throw InvalidInput("there is no {}; a suite needs one, with a name and a command", Located("suite.yaml"));
  }

  static google::protobuf::Duration Timeout(const Yaml& value) {
    return ToProto(value.IsSet() ? value.Duration() : kDefaultTimeout);
  }

  void ParseLimits(const Yaml& file) {
    *spec().mutable_timeout() = ToProto(kDefaultTimeout);
    *spec().mutable_requirements() = ParseRequirements(file);
    if (const Yaml silence = file["no_output_timeout"]; silence.IsSet()) {
      *spec().mutable_no_output_timeout() = ToProto(silence.Duration());
    }
  }

  void ParseOverrides(const Yaml& overrides) {
    for (const Yaml& entry : overrides.Entries()) {
      if (spec().overrides_size() == kMaxOverrides) {
        entry.Fail(fmt::format("a suite can have at most {} overrides; join some with a glob", kMaxOverrides));
      }
      entry.AllowKeys({"devices", "card_memory", "timeout", "memory_limit"});
      plan::SuiteSpec::Override& parsed = *spec().add_overrides();
      parsed.set_models(entry.key());
      *parsed.mutable_requirements() = ParseRequirements(entry);
    }
  }

  void DeclarePlaceholder(const Yaml& entry, std::string_view noun) {
    entry.Blame([&] { CheckVariableName(noun, entry.key()); });
    if (!variables_.insert(VariableName(entry.key())).second) {
      entry.Fail(
          fmt::format("{} already names the model, an axis or a param; choose another name", Quoted(entry.key())));
    }
    placeholders_[entry.key()];
  }

  void ParseParams(const Yaml& params) {
    for (const Yaml& param : params.Entries()) {
      DeclarePlaceholder(param, "a param");
      (*spec().mutable_params())[param.key()] = param.Text();
    }
  }

  void ParseAxes(const Yaml& axes) {
    for (const Yaml& entry : axes.Entries()) {
      DeclarePlaceholder(entry, "an axis");
      auto& axis = *spec().add_axes();
      axis.set_name(entry.key());
      for (const std::string& value : WithoutRepeats(entry.Texts())) {
        entry.Blame([&] { CheckAxisValue(value); });
        axis.add_values(value);
      }
      if (axis.values().empty()) {
        entry.Fail(fmt::format("axis {} has no values; list at least one", Quoted(entry.key())));
      }
    }
  }

  void ParsePrepare(const Yaml& prepare) {
    if (!prepare.IsSet()) return;
    prepare.AllowKeys({"command", "key", "timeout"});
    auto& parsed = *spec().mutable_prepare();
    ParseCommand(prepare["command"], *parsed.mutable_command());
    *parsed.mutable_timeout() = Timeout(prepare["timeout"]);
    for (const Yaml& key : prepare["key"].Items()) parsed.add_key(DeclaredParam(key));
  }

  const std::string& DeclaredParam(const Yaml& name) {
    if (!spec().params().contains(name.Text())) {
      name.Fail(UnknownName("param", name.Text(), KeysOf(Sorted(spec().params()))));
    }
    return name.Text();
  }

  void ParseSource(const Yaml& source) {
    if (!source.IsSet()) return;
    source.AllowKeys({"repository", "param", "resolve"});
    if (!source["repository"].IsSet() || !source["param"].IsSet()) {
      source.Fail(R"(`source` needs a repository and a param, as in {repository: "{{repo}}", param: ref})");
    }
    auto& parsed = *spec().mutable_source();
    source["repository"].Filled(placeholders_);
    parsed.set_repository(source["repository"].Text());
    parsed.set_param(DeclaredParam(source["param"]));
    if (source["resolve"].IsSet()) ParseCommand(source["resolve"], *parsed.mutable_resolve());
  }

  void ParseDiscover(const Yaml& discover) {
    if (!discover.IsSet()) return;
    discover.AllowKeys({"command", "scope", "timeout"});
    auto& parsed = *spec().mutable_discover();
    ParseCommand(discover["command"], *parsed.mutable_command());
    *parsed.mutable_timeout() = Timeout(discover["timeout"]);
    for (const Yaml& param : discover["scope"].Items()) parsed.add_scope(DeclaredParam(param));
    spec().set_has_lists(true);
  }

  void ParseSelects(const Yaml& selects) {
    if (!selects.IsSet()) return;
    const std::string& unit = selects.Text();
    if (unit != "models" && unit != "cases") selects.Fail(UnknownName("unit", unit, {"models", "cases"}));
    if (spec().results() != v1::RESULT_FORMAT_HARROW_JSONL) {
      selects.Fail("only harrow-jsonl says which model a row is about; add `results: harrow-jsonl`");
    }
    const auto names_model = [](const std::string& word) {
      return std::ranges::count(PlaceholdersIn(word), "model") > 0;
    };
    if (std::ranges::any_of(spec().command(), names_model)) {
      selects.Fail("the command may get several models; read $HARROW_SELECTION in place of {{model}}");
    }
    if (!spec().lower_is_better().empty()) {
      selects.Fail("a model is timed only in a process of its own; leave out `selects` or `metrics`");
    }
    spec().set_selects(unit == "cases" ? plan::SuiteSpec::SELECTS_CASES : plan::SuiteSpec::SELECTS_MODELS);
  }

  void ParseReusable(const Yaml& reusable) {
    if (!reusable.Boolean()) return;
    if (!spec().lower_is_better().empty()) {
      reusable.Fail("an old measurement says nothing about today; leave out `reusable` or `metrics`");
    }
    if (spec().selects() != plan::SuiteSpec::SELECTS_UNSPECIFIED) {
      reusable.Fail("only tasks that run by themselves can be reused; leave out `reusable` or `selects`");
    }
    spec().set_is_reusable(true);
  }

  void ParseCommand(const Yaml& command, google::protobuf::RepeatedPtrField<std::string>& parsed) const {
    const std::vector<Yaml> arguments = command.Arguments();
    if (arguments.empty() || !arguments[0].IsSet()) command.Fail("`command` is missing; add one, such as [./run.sh]");
    if (command.IsText() && arguments[0].Text().find(' ') != std::string::npos) {
      command.Fail("no shell splits a command; write it as a list, such as [./run.sh, \"{{model}}\"]");
    }
    for (const Yaml& argument : arguments) {
      argument.Filled(placeholders_);
      parsed.Add(std::string(argument.Text()));
    }
    CheckProgram(arguments[0]);
  }

  // These faults would otherwise show only on an agent, as "No such file or directory" for every model.
  void CheckProgram(const Yaml& program) const {
    const std::string& path = program.Text();
    if (!path.starts_with("./") || !PlaceholdersIn(path).empty()) return;
    const auto* file = FindFile(folder_, path);
    if (file == nullptr) program.Fail(UnknownName("file", path.substr(2), FilePaths()));
    if (!file->executable()) program.Fail(fmt::format("{} is not executable; run chmod +x {}", path, Located(path)));
    const std::string& content = file->content();
    if (content.starts_with("\uFEFF#!") ||
        (content.starts_with("#!") && content.substr(0, content.find('\n')).ends_with('\r'))) {
      program.Fail(
          fmt::format("{} was saved with a BOM or CRLF line ends, so Linux cannot run it; run dos2unix on it", path));
    }
    if (!content.starts_with("#!") && !content.starts_with("\177ELF")) {
      program.Fail(fmt::format("{} does not say what runs it; start it with a line such as #!/bin/sh", path));
    }
  }

  Names FilePaths() const {
    Names paths;
    for (const auto& file : folder_.files()) paths.push_back(file.path());
    return paths;
  }

  void ParseLists(const Yaml& lists) {
    // Many lists can name one long file.
    constexpr size_t kMaxListsBytes = size_t{64} << 20;
    size_t bytes = 0;
    for (const Yaml& list : lists.Entries()) {
      if (const auto* file = list.IsText() ? FindFile(folder_, list.Text()) : nullptr) bytes += file->content().size();
      if (bytes > kMaxListsBytes) list.Fail(fmt::format("the lists take more than {} MiB", kMaxListsBytes >> 20));
      list.Blame([&] { CheckName("a list", list.key()); });
      if (list.key() == "all" && spec().has_discover()) {
        list.Fail("`discover` writes the list `all`; leave this one out");
      }
      suite_.lists[list.key()] = ParseList(list);
      spec().set_has_lists(true);
    }
  }

  Names ParseList(const Yaml& list) const {
    if (list.IsText() && list.IsSet()) {
      if (const auto* file = FindFile(folder_, list.Text())) {
        return ParseModelList(file->content(), Located(file->path()));
      }
      if (list.Text().find(',') == std::string::npos) {
        list.Fail(fmt::format("the suite's folder has no file {}; for a list of one model, write [{}]",
                              Quoted(list.Text()), Printable(list.Text())));
      }
    }
    for (const Yaml& model : list.Items()) model.Blame([&] { CheckModelName(model.Text()); });
    return WithoutRepeats(list.Texts());
  }

  void ParseResults(const Yaml& format, const Yaml& metrics) {
    spec().set_results(format.IsSet() ? format.Blame([&] { return ParseWord<v1::ResultFormat>(format.Text()); })
                                      : v1::RESULT_FORMAT_EXIT_CODE);
    for (const Yaml& metric : metrics.Entries()) {
      if (metric.IsMap()) metric.AllowKeys({"better", "tolerance"});
      const Yaml direction = metric.IsMap() ? metric["better"] : metric;
      const std::string& better = direction.Text();
      if (better != "lower" && better != "higher") {
        direction.Fail(direction.IsSet()
                           ? UnknownName("direction", better, {"lower", "higher"})
                           : fmt::format("say whether `lower` or `higher` values of {} are better", metric.key()));
      }
      (*spec().mutable_lower_is_better())[metric.key()] = better == "lower";
      if (metric.IsMap() && metric["tolerance"].IsSet()) {
        (*spec().mutable_tolerances())[metric.key()] = ParseTolerance(metric["tolerance"]);
      }
    }
  }

  static double ParseTolerance(const Yaml& written) {
    const std::optional<double> percent = ParsePercent(written.Text());
    if (!percent || *percent < 0.1 || *percent > 1000) {
      written.Fail(
          fmt::format("a tolerance is a share from 0.1% to 1000%, such as 3%, not {}", Quoted(written.Text())));
    }
    return *percent / 100;
  }

  void ParseSecrets(const Yaml& secrets) {
    for (const Yaml& secret : secrets.Items()) {
      secret.Blame([&] { CheckSecretName(secret.Text()); });
      spec().add_secrets(secret.Text());
    }
  }

  void ParseArtifacts(const Yaml& patterns) {
    for (const Yaml& pattern : patterns.Items()) {
      std::string_view path = pattern.Text();
      if (path.starts_with("./")) path.remove_prefix(2);
      if (path.ends_with('/')) path.remove_suffix(1);
      if (!IsContainedPath(path)) {
        pattern.Fail(fmt::format("{} is outside the attempt's directory; use a relative pattern such as out/**",
                                 Quoted(pattern.Text())));
      }
      spec().add_artifacts(std::string(path));
    }
  }

  const v1::SuiteFolder& folder_;
  Suite suite_;
  Values placeholders_;
  std::set<std::string> variables_ = {"MODEL"};
};

}  // namespace

Suite ParseSuite(const v1::SuiteFolder& folder) { return SuiteParser(folder).Parse(); }

}  // namespace harrow

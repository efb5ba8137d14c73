#include "coordinator/planning/expansion.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "common/model/model_list.h"
#include "common/model/variant.h"

namespace harrow::planning {
namespace {

constexpr size_t kMaxVariants = 10'000;

Names AxisValues(const plan::SuiteSpec& suite, const plan::SuiteSpec::Axis& axis, const Yaml& chosen) {
  const Names all(axis.values().begin(), axis.values().end());
  Names values;
  bool has_all = false;
  for (const Yaml& item : chosen.Items()) {
    if (item.Text() == "all") {
      if (!std::exchange(has_all, true)) values.insert(values.end(), all.begin(), all.end());
    } else if (std::ranges::find(all, item.Text()) != all.end()) {
      values.push_back(item.Text());
    } else {
      item.Fail(fmt::format("suite {}: {}", suite.name(), UnknownName(axis.name(), item.Text(), all)));
    }
  }
  return values.empty() ? Names{all.front()} : WithoutRepeats(values);
}

Names VariantsOf(const plan::SuiteSpec& suite, const Yaml& matrix) {
  std::vector<Values> points = {{}};
  for (const auto& axis : suite.axes()) {
    const Names values = AxisValues(suite, axis, matrix[axis.name()]);
    if (points.size() * values.size() > kMaxVariants) {
      matrix.Fail(fmt::format("the matrix has more than {} variants; choose fewer values", kMaxVariants));
    }
    std::vector<Values> extended;
    for (const Values& point : points) {
      for (const std::string& value : values) extended.emplace_back(point)[axis.name()] = value;
    }
    points = std::move(extended);
  }
  Names variants;
  std::ranges::transform(points, std::back_inserter(variants), FormatVariant);
  return variants;
}

void CheckAxes(const Yaml& matrix, std::span<const Suite* const> suites) {
  Names axes;
  for (const Suite* suite : suites) {
    for (const auto& axis : suite->spec.axes()) axes.push_back(axis.name());
  }
  for (const Yaml& axis : matrix.Entries()) {
    if (std::ranges::find(axes, axis.key()) == axes.end()) {
      axis.Fail(UnknownName("axis", axis.key(), WithoutRepeats(axes)));
    }
  }
}

// Every model that the suite knows, with the first list that names it.
std::unordered_map<std::string, std::string> KnownModels(const Suite& suite) {
  std::unordered_map<std::string, std::string> known;
  if (suite.lists.empty() && !suite.spec.has_lists()) known.emplace(suite.spec.name(), "");
  for (const auto& [list, models] : suite.lists) {
    for (const std::string& model : models) known.emplace(model, list);
  }
  return known;
}

void CheckModels(const Yaml& names, std::span<const Suite* const> suites) {
  if (!names.IsSet() || std::ranges::any_of(suites, [](const Suite* suite) { return suite->spec.has_discover(); })) {
    for (const Yaml& name : names.Items()) name.Blame([&] { CheckModelName(name.Text()); });
    return;
  }
  std::set<std::string> known;
  for (const Suite* suite : suites) {
    for (const auto& [model, list] : KnownModels(*suite)) known.insert(model);
  }
  for (const Yaml& name : names.Items()) {
    if (known.contains(name.Text())) continue;
    name.Fail(UnknownName("model", name.Text(), {known.begin(), known.end()}) +
              (known.empty() ? " in the suite's lists yet. Load one with `harrow list set SUITE all FILE`" : ""));
  }
}

const Names& StoredList(const Suite& suite, const std::string& name, const Yaml& lists) {
  const auto list = suite.lists.find(name);
  if (list == suite.lists.end()) {
    Names known = KeysOf(suite.lists);
    if (suite.spec.has_discover()) known.emplace_back("all");
    lists.Fail(fmt::format("suite {}: {}", suite.spec.name(), UnknownName("list", name, known)));
  }
  if (list->second.empty()) {
    lists.Fail(fmt::format("list {1} of suite {0} is empty; load it with `harrow list set {0} {1} FILE`",
                           suite.spec.name(), name));
  }
  return list->second;
}

std::vector<Expansion::Model> ListedModels(const Suite& suite, const Yaml& lists) {
  Names names = WithoutRepeats(lists.Texts());
  if (names.empty()) names = {"all"};
  if (suite.lists.empty() && !suite.spec.has_lists() && names == Names{"all"}) return {{.name = suite.spec.name()}};
  std::vector<Expansion::Model> models;
  for (const std::string& name : names) {
    for (const std::string& model : StoredList(suite, name, lists)) models.push_back({.name = model, .list = name});
  }
  return models;
}

std::vector<Expansion::Model> ModelsOf(const Suite& suite, const RunFile& run) {
  std::vector<Expansion::Model> models;
  if (const Names chosen = run.models.Texts(); chosen.empty()) {
    models = ListedModels(suite, run.lists);
  } else {
    const auto known = KnownModels(suite);
    for (const std::string& name : chosen) {
      if (const auto found = known.find(name); found != known.end()) models.push_back({name, found->second});
    }
  }
  // A model that is excluded and one that is there already are left out alike.
  const Names excluded = run.exclude.Texts();
  std::unordered_set<std::string> unwanted(excluded.begin(), excluded.end());
  std::erase_if(models, [&](const Expansion::Model& model) { return !unwanted.insert(model.name).second; });
  return models;
}

// Its `discover` writes `all`, and each list that is declared and empty.
bool IsDiscoveredList(const Suite& suite, const std::string& name) {
  return suite.spec.has_discover() && (name == "all" || (suite.lists.contains(name) && suite.lists.at(name).empty()));
}

bool IsDiscovered(const Suite& suite, const RunFile& run) {
  const Names lists = run.lists.Texts();
  if (!run.models.Texts().empty() || lists.empty()) return suite.spec.has_discover();
  return std::ranges::any_of(lists, std::bind_front(IsDiscoveredList, std::cref(suite)));
}

void AddLists(const Suite& suite, const RunFile& run, plan::StagePlan::Discovery& discovery) {
  const Names lists = WithoutRepeats(run.lists.Texts());
  if (!run.models.Texts().empty() || lists == Names{"all"}) return;
  for (const std::string& name : lists) {
    discovery.add_lists(name);
    if (IsDiscoveredList(suite, name)) continue;
    const Names& models = StoredList(suite, name, run.lists);
    (*discovery.mutable_stored_lists())[name].mutable_values()->Add(models.begin(), models.end());
  }
}

// Absent if the run names only models of its other suites.
std::optional<plan::StagePlan::Discovery> DiscoveryFor(const Names& variants, const RunFile& run,
                                                       std::span<const Suite* const> suites) {
  const Names named = run.models.Texts();
  std::set<std::string> models(named.begin(), named.end());
  for (const Suite* other : suites) {
    if (named.empty() || other->spec.has_discover()) continue;
    for (const auto& [model, list] : KnownModels(*other)) models.erase(model);
  }
  Names exclude = run.exclude.Texts();
  std::ranges::sort(exclude);
  for (const std::string& model : exclude) models.erase(model);
  if (models.empty() && !named.empty()) return std::nullopt;
  plan::StagePlan::Discovery discovery;
  discovery.mutable_variants()->Add(variants.begin(), variants.end());
  discovery.mutable_models()->Add(models.begin(), models.end());
  discovery.mutable_exclude()->Add(exclude.begin(), exclude.end());
  return discovery;
}

}  // namespace

std::vector<Expansion> Expand(const RunFile& run, std::span<const Suite* const> suites) {
  CheckAxes(run.matrix, suites);
  CheckModels(run.models, suites);
  CheckModels(run.exclude, suites);
  std::vector<Expansion> expansions;
  for (const Suite* suite : suites) {
    Expansion& expansion = expansions.emplace_back();
    expansion.variants = VariantsOf(suite->spec, run.matrix);
    if (IsDiscovered(*suite, run)) {
      expansion.discovery = DiscoveryFor(expansion.variants, run, suites);
      if (expansion.discovery) AddLists(*suite, run, *expansion.discovery);
    } else {
      expansion.models = ModelsOf(*suite, run);
    }
  }
  if (std::ranges::all_of(expansions, &Expansion::IsEmpty)) {
    run.exclude.Fail("the plan is empty: `exclude` leaves this run no model");
  }
  return expansions;
}

}  // namespace harrow::planning

#include "cli/commands/report/report.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>

#include <algorithm>

#include "cli/output/descriptions.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::cli::report {
namespace {

bool Admits(const google::protobuf::RepeatedPtrField<std::string>& wanted, const std::string& name) {
  return wanted.empty() || absl::c_linear_search(wanted, name);
}

bool AdmitsVariant(const v1::Filter& filter, const Values& variant) {
  std::map<std::string, bool> matched;
  for (const std::string& pair : filter.variant()) {
    const std::string axis = pair.substr(0, pair.find('='));
    matched[axis] |= variant.contains(axis) && pair == axis + '=' + variant.at(axis);
  }
  return std::ranges::all_of(matched, [](const auto& axis) { return axis.second; });
}

// Every variant, if the suite's tasks are all its models in all of them. Those of a partial rerun are not.
std::vector<Values> FullMatrix(const v1::Run::Suite& suite) {
  std::vector<Values> variants(1);
  for (const auto& [axis, list] : Sorted(suite.matrix())) {
    std::vector<Values> wider;
    for (const Values& variant : variants) {
      for (const std::string& value : list.values()) wider.emplace_back(variant)[axis] = value;
    }
    variants = std::move(wider);
  }
  if (variants.size() * suite.model_count() != suite.tasks()) variants.clear();
  return variants;
}

size_t FinishedTasks(const Group& group) {
  std::set<std::string_view> models;
  for (const v1::Result& result : group.results) models.insert(result.model());
  return models.size();
}

}  // namespace

Report::Report(Client& client, const std::string& job, v1::Filter filter)
    : job_(client.GetJob(job)), filter_(std::move(filter)) {
  LoadResults(client);
  // A task without a result has no outcome, verdict or agent to match, and no name that we know.
  const bool selects_results =
      filter_.models_size() + filter_.outcomes_size() + filter_.verdicts_size() + filter_.agents_size() > 0;
  for (const v1::Run& run : job_.runs()) {
    if (selects_results || IsFinal(run.state()) || !Admits(filter_.runs(), run.id())) continue;
    for (const v1::Run::Suite& suite : run.suites()) {
      if (Admits(filter_.suites(), suite.name())) CountUnfinished(run, suite);
    }
  }
  FindWhatVaries();
}

void Report::LoadResults(Client& client) {
  v1::ListResultsRequest request;
  request.set_job(Id());
  *request.mutable_filter() = filter_;
  client.ForEachPage(request, [&](const v1::ListResultsResponse& page) {
    for (const v1::Result& result : page.results()) {
      GroupOf(result.run(), result.suite(), Sorted(result.variant())).results.push_back(result);
    }
  });
}

void Report::CountUnfinished(const v1::Run& run, const v1::Run::Suite& suite) {
  const std::vector<Values> variants = FullMatrix(suite);
  for (const Values& variant : variants) {
    if (!AdmitsVariant(filter_, variant)) continue;
    Group& group = GroupOf(run.id(), suite.name(), variant);
    group.unfinished = suite.model_count() - FinishedTasks(group);
  }
  if (!variants.empty() || !filter_.variant().empty()) return;
  // Which variants they have is not known, so they are a group without one.
  size_t unfinished = suite.tasks();
  for (const Group& group : groups_) unfinished -= group.suite == &suite ? FinishedTasks(group) : 0;
  if (unfinished > 0) GroupOf(run.id(), suite.name(), {}).unfinished = unfinished;
}

Group& Report::GroupOf(const std::string& run, const std::string& suite, const Values& variant) {
  // From the back, since results come a group at a time.
  for (size_t i = groups_.size(); i > 0; --i) {
    Group& group = groups_[i - 1];
    if (group.run->id() == run && group.suite->name() == suite && group.variant == variant) return group;
  }
  for (const v1::Run& planned : job_.runs()) {
    const auto found = std::ranges::find(planned.suites(), suite, &v1::Run::Suite::name);
    if (planned.id() != run || found == planned.suites().end()) continue;
    return groups_.emplace_back(Group{.run = &planned, .suite = &*found, .variant = variant});
  }
  throw DataLoss("job {} has results of {} in run {}, which its plan lacks", job_.id(), Quoted(suite), Quoted(run));
}

void Report::FindWhatVaries() {
  std::set<std::pair<std::string, Values>> seen;
  Values first_values;
  for (const Group& group : groups_) {
    runs_overlap_ |= !seen.emplace(group.suite->name(), group.variant).second;
    suites_vary_ |= group.suite->name() != groups_.front().suite->name();
    for (const auto& [axis, value] : group.variant) {
      if (first_values.emplace(axis, value).first->second != value) varying_axes_.insert(axis);
    }
  }
}

std::vector<const Group*> Report::GroupsIn(v1::ResultFormat format) const {
  std::vector<const Group*> found;
  for (const Group& group : groups_) {
    if (group.suite->results() == format) found.push_back(&group);
  }
  if (found.empty()) {
    throw InvalidInput("this format is for {} results, and job {} has none{}; markdown, junit and xlsx take any",
                       Word(format), job_.id(), FilterOptions().empty() ? "" : " that match");
  }
  return found;
}

Names Report::Axes() const {
  Values axes;
  for (const Group& group : groups_) axes.insert(group.variant.begin(), group.variant.end());
  return KeysOf(axes);
}

std::string Report::Place(const std::string& run, const std::string& suite, const Values& variant) const {
  Names words;
  if (runs_overlap_) words.push_back(run);
  if (suites_vary_ && !(runs_overlap_ && run == suite)) words.push_back(suite);
  for (const auto& [axis, value] : variant) {
    if (varying_axes_.contains(axis)) words.push_back(value);
  }
  return absl::StrJoin(words, " ");
}

std::string Report::State() const {
  const std::string state = Word(job_.state());
  if (!IsFinal(job_.state())) return "is still " + state;
  if (job_.is_imported() && job_.state() == v1::STATE_PASSED) return "was imported";
  if (job_.state() == v1::STATE_CANCELLED) return "was " + state;
  return job_.state() == v1::STATE_INCOMPLETE ? "is " + state : state;
}

std::string Report::Reason() const { return IsFinal(job_.state()) ? ReasonOf(job_) : ""; }

std::string Report::Ending() const { return Reason().empty() ? State() : State() + ": " + Reason(); }

Names Report::Caveats() const {
  Names caveats;
  if (!IsFinal(job_.state())) {
    caveats.push_back(fmt::format("Job {} has not ended: {} of {} tasks have finished, and these figures will change.",
                                  job_.id(), job_.tally().finished(), job_.tasks()));
  }
  if (job_.is_partial()) {
    caveats.push_back(fmt::format("This job repeats only part of job {}, and says nothing about the rest.",  //
                                  job_.rerun_of()));
  }
  if (job_.lost() > 0) {
    caveats.push_back(fmt::format("This job lost {}, gone or newly skipped: harrow results {} --lost",
                                  Count(job_.lost(), "case"), job_.id()));
  }
  if (const std::string options = FilterOptions(); !options.empty()) {
    caveats.push_back(fmt::format("Only the results that match{} are listed and counted.", options));
  }
  return caveats;
}

std::string Report::FilterOptions() const {
  std::string options;
  const auto add = [&](std::string_view option, const auto& values) {
    if (!values.empty()) options += fmt::format(" {} {}", option, ShellQuoted(absl::StrJoin(values, ",")));
  };
  Names outcomes;
  Names verdicts;
  for (const int outcome : filter_.outcomes()) outcomes.push_back(Word(static_cast<v1::Outcome>(outcome)));
  for (const int verdict : filter_.verdicts()) verdicts.push_back(Word(static_cast<v1::Verdict>(verdict)));
  add("--run", filter_.runs());
  add("--suite", filter_.suites());
  add("--variant", filter_.variant());
  add("--model", filter_.models());
  add("--outcome", outcomes);
  add("--verdict", verdicts);
  add("--agent", filter_.agents());
  return Printable(options);
}

std::string Qualifier(const Group& group, const Names& axes_in_tree) {
  std::string qualifier = group.run->id();
  if (group.run->suites_size() > 1) qualifier += ',' + group.suite->name();
  for (const auto& [axis, value] : group.variant) {
    if (std::ranges::count(axes_in_tree, axis) == 0) qualifier += fmt::format(",{}={}", axis, value);
  }
  return qualifier;
}

std::string CaseName(const v1::Result& result) {
  return result.case_().empty() ? result.model() : result.model() + " :: " + result.case_();
}

std::string StatusAndMessage(const v1::Result& result) {
  // After a crash or a timeout, the status is what the harness had said until then.
  const bool status_tells = result.outcome() == v1::OUTCOME_FAIL && !result.status().empty();
  const std::string word = status_tells ? result.status() : Word(result.outcome());
  return result.message().empty() ? word : word + ": " + result.message();
}

File CreateFile(const fs::path& path) {
  std::error_code ignored;  // Opening the file gives the better message.
  fs::create_directories(path.parent_path(), ignored);
  return File::Open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
}

}  // namespace harrow::cli::report

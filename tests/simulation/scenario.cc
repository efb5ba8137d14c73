#include "tests/simulation/scenario.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/names.h"

namespace harrow::simulation {
namespace {

std::vector<HostPlan> DrawHosts(World& world) {
  std::vector<HostPlan> hosts(world.Between(1, 3));
  for (size_t i = 0; i < hosts.size(); ++i) {
    hosts[i].name = fmt::format("host{}", i);
    hosts[i].cards = world.Between(1, 3);
    hosts[i].has_probe = world.Chance(30);
    hosts[i].fails_prepares = world.Chance(4);
  }
  if (world.Chance(30)) {
    hosts[0].dead_card = CardId(0);
    if (world.Chance(40)) hosts[0].card_recovers_at = world.now() + world.UpTo(absl::Seconds(30));
  }
  for (const HostPlan& host : hosts) {
    world.Trace(host.name, "cards: {}, dead: [{}], own probe: {}, fails prepares: {}", host.cards, host.dead_card,
                host.has_probe, host.fails_prepares);
  }
  return hosts;
}

Names DrawModels(World& world) {
  const int broken = world.Chance(35) ? world.Between(10, 60) : 0;
  Names models(world.Between(2, 12));
  for (size_t i = 0; i < models.size(); ++i) {
    models[i] = fmt::format("{}{}", world.Chance(broken) ? "broken" : "sound", i);
  }
  if (world.Chance(8)) models[world.IndexIn(models)] = "killer";
  return models;
}

void AddSuite(v1::SubmitJobRequest& request, const std::string& name, const Names& models, bool has_prepare) {
  v1::SuiteFolder::File& file = *(*request.mutable_folders())["./" + name].add_files();
  file.set_path("suite.yaml");
  file.set_content(fmt::format("{{name: {}, command: [run], lists: {{all: [{}]}}{}}}", name, fmt::join(models, ", "),
                               has_prepare ? ", prepare: {command: [prepare]}" : ""));
}

JobPlan DrawJob(World& world, const Names& models, bool has_prepare) {
  JobPlan job;
  job.submit_after = world.UpTo(absl::Seconds(12));
  if (world.Chance(15)) job.cancel_after = world.UpTo(absl::Seconds(20));
  AddSuite(job.request, "zoo", models, has_prepare);

  Names runs;
  const bool has_need = world.Chance(30);
  if (has_need) {
    AddSuite(job.request, "build", {world.Chance(15) ? "broken-build" : "sound-build"}, false);
    runs.emplace_back("{suite: ./build}");
  }
  runs.push_back(fmt::format("{{suite: ./zoo, retries: {}{}}}", world.Between(0, 2), has_need ? ", needs: build" : ""));
  // It shares the other run's environment.
  if (world.Chance(25)) runs.push_back(fmt::format("{{id: again, suite: ./zoo, models: {}}}", models.front()));

  Names keys = {fmt::format("runs: [{}]", fmt::join(runs, ", ")), fmt::format("priority: {}", world.Between(0, 1))};
  const bool has_timeout = world.Chance(10);
  if (has_timeout) keys.push_back(fmt::format("timeout: {}s", world.Between(3, 30)));
  const bool has_group = world.Chance(25);
  if (has_group) keys.push_back(fmt::format("concurrency: {{group: g, cancel_in_progress: {}}}", world.Chance(50)));

  job.request.set_job_file(fmt::format("{{{}}}", fmt::join(keys, ", ")));
  job.request.set_queue_anyway(true);
  job.may_be_cut_short = job.cancel_after || has_timeout || has_group || has_need || has_prepare;
  return job;
}

Weather DrawWeather(World& world) {
  Weather weather;
  weather.length = world.Between(absl::Seconds(10), absl::Seconds(45));
  weather.longest_lull = world.Between(absl::Seconds(2), absl::Seconds(12));
  for (const Blow blow :
       {Blow::kDrop, Blow::kPartition, Blow::kKill, Blow::kPowerCut, Blow::kShutdown, Blow::kFullDisk, Blow::kAlarm}) {
    if (world.Chance(45)) weather.blows.push_back(blow);
  }
  for (int* percent : {&weather.crashes, &weather.delays, &weather.duplicates}) {
    *percent = world.Chance(65) ? world.Between(2, 25) : 0;
  }
  return weather;
}

}  // namespace

Nature NatureOf(std::string_view model) {
  if (model.starts_with("broken")) return Nature::kBroken;
  return model == "killer" ? Nature::kKillsHost : Nature::kSound;
}

Scenario DrawScenario(World& world) {
  Scenario scenario;
  scenario.hosts = DrawHosts(world);
  scenario.weather = DrawWeather(world);
  const Names models = DrawModels(world);
  const bool has_prepare = world.Chance(40);
  for (int jobs = world.Chance(35) ? 2 : 1; jobs > 0; --jobs) {
    scenario.jobs.push_back(DrawJob(world, models, has_prepare));
  }
  return scenario;
}

std::string CardId(int card) { return fmt::format("gpu{}", card); }

}  // namespace harrow::simulation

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
    hosts[i].cards = world.Between(1, 4);
    hosts[i].is_old = world.Chance(10);
    hosts[i].has_probe = world.Chance(30);
    hosts[i].fails_prepares = world.Chance(4);
  }
  if (world.Chance(30)) {
    hosts[0].dead_card = CardId(0);
    if (world.Chance(40)) hosts[0].card_recovers_at = world.now() + world.UpTo(absl::Seconds(30));
  }
  for (const HostPlan& host : hosts) {
    world.Trace(host.name, "cards: {}, dead: [{}], own probe: {}, fails prepares: {}, old: {}", host.cards,
                host.dead_card, host.has_probe, host.fails_prepares, host.is_old);
  }
  return hosts;
}

int WidestFor(const std::vector<HostPlan>& hosts) {
  int widest = 1;
  for (const HostPlan& host : hosts) widest = std::max(widest, host.is_old ? 1 : host.cards);
  return widest;
}

// Its suite's overrides go by these endings.
std::string DrawSize(World& world, int widest) {
  if (world.Chance(30)) return fmt::format("-on{}", world.Between(1, widest));
  if (world.Chance(15)) return "-greedy";
  return world.Chance(30) ? "-large" : "";
}

Names DrawModels(World& world, std::optional<int> widest) {
  const int broken = world.Chance(35) ? world.Between(10, 60) : 0;
  Names models(world.Between(2, 12));
  for (size_t i = 0; i < models.size(); ++i) {
    models[i] = fmt::format("{}{}", world.Chance(broken) ? "broken" : "sound", i);
    if (widest) models[i] += DrawSize(world, *widest);
  }
  if (world.Chance(8)) models[world.IndexIn(models)] = "killer" + (widest ? DrawSize(world, *widest) : "");
  return models;
}

void AddSuite(v1::SubmitJobRequest& request, const std::string& name, const Names& models, bool has_prepare,
              const std::string& card_memory = "all") {
  v1::SuiteFolder::File& file = *(*request.mutable_folders())["./" + name].add_files();
  file.set_path("suite.yaml");
  Names overrides = {"'*-on2': {devices: 2}", "'*-on3': {devices: 3}", "'*-on4': {devices: 4}"};
  if (card_memory.ends_with("MiB")) overrides.emplace_back("'*-large': {card_memory: 5000MiB}");
  file.set_content(
      fmt::format("{{name: {}, command: [run], lists: {{all: [{}]}}, card_memory: {}, overrides: {{{}}}{}}}", name,
                  fmt::join(models, ", "), card_memory, fmt::join(overrides, ", "),
                  has_prepare ? ", prepare: {command: [prepare]}" : ""));
}

JobPlan DrawJob(World& world, const Names& models, bool has_prepare, const std::string& card_memory) {
  JobPlan job;
  job.submit_after = world.UpTo(absl::Seconds(12));
  if (world.Chance(15)) job.cancel_after = world.UpTo(absl::Seconds(20));
  AddSuite(job.request, "zoo", models, has_prepare, card_memory);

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

JobPlan Filler(const std::string& card_memory) {
  JobPlan job;
  AddSuite(job.request, "filler", {"sound-a", "sound-b", "sound-c", "sound-d", "sound-e", "sound-f"}, false,
           card_memory);
  job.request.set_job_file("runs: [{suite: ./filler}]");
  job.request.set_queue_anyway(true);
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
  return model.starts_with("killer") ? Nature::kKillsHost : Nature::kSound;
}

uint32_t HeldMib(std::string_view model, bool is_shared) {
  if (model.ends_with("-greedy")) return is_shared ? 7000 : 2000;
  return model.ends_with("-large") ? 5000 : 2000;
}

Scenario DrawScenario(World& world) {
  Scenario scenario;
  scenario.hosts = DrawHosts(world);
  scenario.weather = DrawWeather(world);
  const bool has_sizes = world.Chance(70);
  if (has_sizes) scenario.widest = WidestFor(scenario.hosts);
  const Names models = DrawModels(world, has_sizes ? std::optional(scenario.widest) : std::nullopt);
  const Names choices = {"all", "learn", "2000MiB", "2000MiB"};
  const std::string card_memory = has_sizes ? choices[world.IndexIn(choices)] : "all";
  if (has_sizes && world.Chance(12)) scenario.filler = Filler(card_memory);
  const bool has_prepare = world.Chance(40);
  for (int jobs = world.Chance(35) ? 2 : 1; jobs > 0; --jobs) {
    scenario.jobs.push_back(DrawJob(world, models, has_prepare, card_memory));
  }
  return scenario;
}

std::string CardId(int card) { return fmt::format("gpu{}", card); }

}  // namespace harrow::simulation

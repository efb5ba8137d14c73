#include <absl/strings/str_join.h>
#include <absl/time/clock.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/admin_records.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/error.h"
#include "common/base/times.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

std::string DeviceActivity(const v1::Agent& agent, const v1::Agent::DeviceStatus& status) {
  Names parts;
  if (!status.reason().empty()) parts.push_back(Word(status.state()) + ": " + status.reason());
  for (const v1::Attempt& attempt : status.attempts()) {
    parts.push_back(fmt::format("job {}: {}", attempt.job_id(), Activity(attempt)));
  }
  if (parts.empty() && agent.state() == v1::AGENT_STATE_ONLINE) parts.push_back(Word(status.state()));
  if (parts.empty() && !agent.reason().empty()) {
    parts.push_back((agent.state() == v1::AGENT_STATE_PAUSED ? "paused: " : "drained ") + agent.reason());
  }
  return absl::StrJoin(parts, "; ");
}

// A row for each device, with the agent's own columns on the first.
void AddDeviceRows(const v1::Agent& agent, Table& table) {
  Names about = {agent.name(), Word(agent.state()), Assignments(agent.labels())};
  if (agent.devices().empty()) table.Add({about[0], about[1], about[2], "", "", "", "has not joined yet"});
  for (const v1::Agent::DeviceStatus& status : agent.devices()) {
    const v1::Device& device = status.device();
    table.Add({about[0], about[1], about[2], device.id(), device.arch(), device.name(), DeviceActivity(agent, status)});
    about = {"", "", ""};
  }
}

ExitCode ListAgents(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  std::vector<v1::Agent> agents;
  Client().ForEachPage(v1::ListAgentsRequest(), [&](const auto& page) {
    agents.insert(agents.end(), page.agents().begin(), page.agents().end());
  });
  if (format == Format::kTable && !agents.empty()) {
    Table table(Out(), {"AGENT", "STATE", "LABELS", "DEVICE", "ARCH", "NAME", "DOING"});
    for (const v1::Agent& agent : agents) AddDeviceRows(agent, table);
    table.Finish();
  } else {
    Listing listing(format, RecordOf(v1::Agent()), {});
    for (const v1::Agent& agent : agents) listing.Add(RecordOf(agent), {});
    listing.Finish("No agents. Enrol one with `harrow agent add NAME`.");
  }
  return ExitCode::kSuccess;
}

ExitCode AddAgent(const Arguments& arguments) {
  v1::AddAgentRequest request;
  request.set_name(arguments.Text("NAME"));
  request.set_reusable(arguments.Has("--reusable"));
  if (arguments.Has("--expires")) *request.mutable_lifetime() = ToProto(ParseDuration(arguments.Text("--expires")));
  const v1::AddAgentResponse added = Client().Call(request);
  Out().PrintLine(added.join_token());
  Note(fmt::format(
      "On the host, put this in HARROW_JOIN_TOKEN and run `harrow-agent --data DIR`. It works {}, until {}.",
      request.reusable() ? "for any number of hosts" : "once", LocalTime(added.expires_at())));
  return ExitCode::kSuccess;
}

ExitCode RemoveAgent(const Arguments& arguments) {
  v1::RemoveAgentRequest request;
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Agent {} is removed, and its credential no longer works.", request.name()));
  return ExitCode::kSuccess;
}

bool IsStillDraining(Client& client, const std::string& name) {
  bool is_busy = false;
  client.ForEachPage(v1::ListAgentsRequest(), [&](const v1::ListAgentsResponse& page) {
    const auto agent = std::ranges::find(page.agents(), name, &v1::Agent::name);
    if (agent == page.agents().end()) return;
    if (agent->state() == v1::AGENT_STATE_ONLINE) throw FailedPrecondition("agent {} has been resumed meanwhile", name);
    is_busy = std::ranges::any_of(agent->devices(), [](const auto& device) { return !device.attempts().empty(); });
  });
  return is_busy;
}

ExitCode DrainAgent(const Arguments& arguments) {
  v1::DrainAgentRequest request;
  request.set_name(arguments.Text("NAME"));
  request.set_reason(arguments.Text("--reason"));
  Client client;
  client.Call(request);
  Note(fmt::format("Agent {0} finishes what it runs, and takes no more until `harrow agent resume {0}`.",
                   request.name()));
  if (!arguments.Has("--wait")) return ExitCode::kSuccess;
  client.EnableRetries();
  while (IsStillDraining(client, request.name())) absl::SleepFor(absl::Milliseconds(500));
  Note(fmt::format("Agent {} runs nothing now.", request.name()));
  return ExitCode::kSuccess;
}

ExitCode ResumeAgent(const Arguments& arguments) {
  v1::ResumeAgentRequest request;
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Agent {} is no longer draining.", request.name()));
  return ExitCode::kSuccess;
}

ExitCode LabelAgent(const Arguments& arguments) {
  v1::LabelAgentRequest request;
  request.set_name(arguments.Text("NAME"));
  request.set_reset(arguments.Has("--reset"));
  const Values labels = ParseAssignments(arguments.List("LABEL"), "`agent label`");
  if (labels.empty() && !request.reset()) throw InvalidInput("give a label such as pool=nightly, or --reset");
  request.mutable_labels()->insert(labels.begin(), labels.end());
  const std::string now = Assignments(Client().Call(request).labels());
  Note(fmt::format("Agent {} has {}.", request.name(), now.empty() ? "no labels" : now));
  return ExitCode::kSuccess;
}

// Takes `AGENT DEVICE`, or `AGENT/DEVICE` as results print it.
template <typename Request>
Request DeviceRequest(const Arguments& arguments) {
  const std::string name = arguments.Text("AGENT") + (arguments.Has("DEVICE") ? '/' + arguments.Text("DEVICE") : "");
  const size_t slash = name.find('/');
  if (slash == std::string::npos) throw InvalidInput("name a device too, as in {}/0; `harrow agents` lists them", name);
  Request request;
  request.set_agent(name.substr(0, slash));
  request.set_device(name.substr(slash + 1));
  return request;
}

ExitCode QuarantineDevice(const Arguments& arguments) {
  auto request = DeviceRequest<v1::QuarantineDeviceRequest>(arguments);
  request.set_reason(arguments.Text("--reason"));
  Note(fmt::format("Quarantined on {}, until `harrow device restore`: {}.", request.agent(),
                   absl::StrJoin(Client().Call(request).device_ids(), ", ")));
  return ExitCode::kSuccess;
}

ExitCode RestoreDevice(const Arguments& arguments) {
  const auto request = DeviceRequest<v1::RestoreDeviceRequest>(arguments);
  Note(fmt::format("At work on {}: {}.", request.agent(), absl::StrJoin(Client().Call(request).device_ids(), ", ")));
  return ExitCode::kSuccess;
}

}  // namespace

Commands AgentCommands() {
  const Option name = Required("NAME", "The agent");
  const Option reason = Optional("--reason", "TEXT", "What `harrow agents` says of it");
  const Options device = {Required("AGENT", "The agent, or AGENT/DEVICE"),
                          Optional("DEVICE", "", "A device's id, or a card's number")};
  const std::string quarantine = "harrow device quarantine mi300-1 3 --reason 'RMA 4411'";
  return {
      {"agents", "List the agents, and what each device is doing", "harrow agents", {FormatOption()}, ListAgents},
      {"agent", "Enrol, drain, label and remove agents", "harrow agent add mi300-1"},
      {"agent add",
       "Print a join token for a host",
       "harrow agent add mi300-1",
       {Required("NAME", "What to call the agent"), Flag("--reusable", "For any number of hosts, which join as NAME-N"),
        Optional("--expires", "DURATION", "How long the token works [24h]")},
       AddAgent},
      {"agent drain",
       "Let an agent finish what it runs, and give it no more",
       "harrow agent drain mi300-1 --reason 'new driver'",
       {name, reason, Flag("--wait", "Return only once it runs nothing")},
       DrainAgent},
      {"agent resume", "Give a drained agent work again", "harrow agent resume mi300-1", {name}, ResumeAgent},
      {"agent label",
       "Change an agent's labels without restarting it",
       "harrow agent label pvc-2 driver=rolling pool=",
       {name, Repeated("LABEL", "K=V", "An empty value takes the label away"),
        Flag("--reset", "First go back to the labels that it was started with")},
       LabelAgent},
      {"agent remove", "Forget a host; its results stay", "harrow agent remove mi300-1", {name}, RemoveAgent},
      {"device", "Take a device out, or put it back", quarantine},
      {"device quarantine", "Give a device no work, and rerun its failures in running jobs elsewhere", quarantine,
       device + Options{reason}, QuarantineDevice},
      {"device restore", "Put a suspect or quarantined device back to work", "harrow device restore mi300-1 3", device,
       RestoreDevice}};
}

}  // namespace harrow::cli

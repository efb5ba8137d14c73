#include <fmt/core.h>

#include "cli/client.h"
#include "cli/output/listing.h"
#include "cli/output/phrases.h"
#include "cli/records.h"
#include "common/words.h"

namespace harrow::cli {
namespace {

// A row for each device, with the agent's own columns on the first.
void AddDeviceRows(const v1::Agent& agent, Table& table) {
  Names about = {agent.name(), Word(agent.state()), Assignments(agent.labels())};
  if (agent.devices().empty()) table.Add({about[0], about[1], about[2], "", "", "", "has not joined yet"});
  for (const v1::Agent::Slot& slot : agent.devices()) {
    const v1::Device& device = slot.device();
    const std::string idle = agent.state() == v1::AGENT_STATE_ONLINE ? Word(slot.state()) : "";
    table.Add({about[0], about[1], about[2], device.id(), device.arch(), device.name(),
               slot.has_attempt() ? fmt::format("job {}: {}", slot.job_id(), Subject(slot.attempt())) : idle});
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
  const v1::AddAgentResponse added = Client().Call(request);
  Out().PrintLine(added.join_token());
  Note(fmt::format(
      "On the host, put this in HARROW_JOIN_TOKEN and run `harrow-agent --data DIR`. It works once, until {}.",
      LocalTime(added.expires_at())));
  return ExitCode::kSuccess;
}

ExitCode RemoveAgent(const Arguments& arguments) {
  v1::RemoveAgentRequest request;
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Agent {} is removed, and its credential no longer works.", request.name()));
  return ExitCode::kSuccess;
}

}  // namespace

Commands AgentCommands() {
  return {{"agents", "List the agents, and what each device is doing", "harrow agents", {FormatOption()}, ListAgents},
          {"agent", "Enrol and remove agents", "harrow agent add mi300-1"},
          {"agent add",
           "Print a join token for a host",
           "harrow agent add mi300-1",
           {Required("NAME", "What to call the agent")},
           AddAgent},
          {"agent remove",
           "Forget a host; its results stay",
           "harrow agent remove mi300-1",
           {Required("NAME", "The agent")},
           RemoveAgent}};
}

}  // namespace harrow::cli

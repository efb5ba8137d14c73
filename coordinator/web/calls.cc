#include "coordinator/web/calls.h"

#include <google/protobuf/util/json_util.h>

#include <map>

#include "common/base/error.h"
#include "common/base/text.h"
#include "coordinator/api/agents.h"
#include "coordinator/api/attempts.h"
#include "coordinator/api/call.h"
#include "coordinator/api/devices.h"
#include "coordinator/api/expectations.h"
#include "coordinator/api/jobs.h"
#include "coordinator/api/overview.h"
#include "coordinator/api/pools.h"
#include "coordinator/api/results.h"
#include "coordinator/api/tokens.h"

namespace harrow::web {
namespace {

namespace protobuf = google::protobuf;

struct JsonCall {
  api::Farm& farm;
  const auth::Identity& identity;
  const std::string& secret;
  const std::string& json;
};

// With every field, under its name in the .proto, so that the pages need no defaults.
std::string JsonOf(const protobuf::Message& message) {
  protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return json;
}

template <typename In, typename Out>
auto Transcoded(Out (*handler)(const api::Call&, const In&), v1::Role role = v1::ROLE_VIEWER) {
  return [handler, role](const JsonCall& asked) {
    In request;
    if (const auto status = protobuf::util::JsonStringToMessage(asked.json, &request); !status.ok()) {
      throw InvalidInput("this is no {}: {}", In::descriptor()->name(), Quoted(std::string(status.message())));
    }
    const api::Call call(asked.farm, asked.identity, asked.secret, role, request, auth::Via::kDashboard);
    return JsonOf(handler(call, request));
  };
}

// With other params, a browser's secret could run code of its own choice.
v1::RerunJobResponse RerunAsItWas(const api::Call& call, const v1::RerunJobRequest& request) {
  if (!request.params().empty()) throw PermissionDenied("a rerun from the dashboard keeps the job's params");
  return api::RerunJob(call, request);
}

}  // namespace

std::string CallWithJson(api::Farm& farm, const auth::Identity& identity, const std::string& secret,
                         const std::string& name, const std::string& request) {
  static const std::map<std::string, std::function<std::string(const JsonCall&)>> kCalls = {
      {"AcceptResults", Transcoded(api::AcceptResults, v1::ROLE_SUBMITTER)},
      {"BisectJob", Transcoded(api::BisectJob, v1::ROLE_SUBMITTER)},
      {"CancelJob", Transcoded(api::CancelJob, v1::ROLE_SUBMITTER)},
      {"CompareJobs", Transcoded(api::CompareJobs)},
      {"DrainAgent", Transcoded(api::DrainAgent, v1::ROLE_ADMIN)},
      {"GetCaller", Transcoded(api::GetCaller)},
      {"GetHistory", Transcoded(api::GetHistory)},
      {"GetJob", Transcoded(api::GetJob)},
      {"GetUsage", Transcoded(api::GetUsage)},
      {"ListAgents", Transcoded(api::ListAgents)},
      {"ListAttempts", Transcoded(api::ListAttempts)},
      {"ListCauses", Transcoded(api::ListCauses)},
      {"ListExpectations", Transcoded(api::ListExpectations)},
      {"ListJobs", Transcoded(api::ListJobs)},
      {"ListNightlies", Transcoded(api::ListNightlies)},
      {"ListPools", Transcoded(api::ListPools)},
      {"ListResults", Transcoded(api::ListResults)},
      {"ListTasks", Transcoded(api::ListTasks)},
      {"OpenDashboard", Transcoded(api::OpenDashboard)},
      {"ReadArtifact", Transcoded(api::ReadArtifact)},
      {"ReadLog", Transcoded(api::ReadLog)},
      {"RerunJob", Transcoded(RerunAsItWas, v1::ROLE_SUBMITTER)},
      {"RestoreDevice", Transcoded(api::RestoreDevice, v1::ROLE_ADMIN)},
      {"ResumeAgent", Transcoded(api::ResumeAgent, v1::ROLE_ADMIN)},
      {"SearchFarm", Transcoded(api::SearchFarm)}};
  // First, so that a stranger's text reaches no parser.
  farm.Authorize(secret, v1::ROLE_VIEWER);
  const auto call = kCalls.find(name);
  if (call == kCalls.end()) throw NotFound("the dashboard has no call {}", Quoted(name));
  return call->second({.farm = farm, .identity = identity, .secret = secret, .json = request});
}

}  // namespace harrow::web

#include "coordinator/web/calls.h"

#include <google/protobuf/util/json_util.h>

#include <map>

#include "common/base/error.h"
#include "common/base/text.h"
#include "coordinator/farm/insights.h"
#include "coordinator/farm/pools.h"
#include "coordinator/farm/queries.h"
#include "coordinator/farm/roster.h"

namespace harrow::web {
namespace {

namespace protobuf = google::protobuf;

struct Errand {
  farm::Farm& farm;
  const farm::Identity& identity;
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
auto Transcoded(Out (*handler)(const farm::Call&, const In&)) {
  return [handler](const Errand& errand) {
    In request;
    if (const auto status = protobuf::util::JsonStringToMessage(errand.json, &request); !status.ok()) {
      throw InvalidInput("this is no {}: {}", In::descriptor()->name(), Quoted(std::string(status.message())));
    }
    Out response;
    farm::Handle(errand.farm, errand.identity, errand.secret, v1::ROLE_VIEWER, request,
                 [&](const farm::Call& call) { response = handler(call, request); });
    return JsonOf(response);
  };
}

}  // namespace

std::string CallWithJson(farm::Farm& farm, const farm::Identity& identity, const std::string& secret,
                         const std::string& name, const std::string& request) {
  static const std::map<std::string, std::function<std::string(const Errand&)>> kCalls = {
      {"CompareJobs", Transcoded(farm::CompareJobs)},
      {"GetHistory", Transcoded(farm::GetHistory)},
      {"GetJob", Transcoded(farm::GetJob)},
      {"ListAgents", Transcoded(farm::ListAgents)},
      {"ListAttempts", Transcoded(farm::ListAttempts)},
      {"ListCauses", Transcoded(farm::ListCauses)},
      {"ListJobs", Transcoded(farm::ListJobs)},
      {"ListPools", Transcoded(farm::ListPools)},
      {"ListResults", Transcoded(farm::ListResults)},
      {"ListTasks", Transcoded(farm::ListTasks)},
      {"OpenDashboard", Transcoded(farm::OpenDashboard)},
      {"ReadLog", Transcoded(farm::ReadLog)}};
  // First, so that a stranger's text reaches no parser.
  farm::Authorize(farm, secret, v1::ROLE_VIEWER);
  const auto call = kCalls.find(name);
  if (call == kCalls.end()) throw NotFound("the dashboard has no call {}", Quoted(name));
  return call->second({.farm = farm, .identity = identity, .secret = secret, .json = request});
}

}  // namespace harrow::web

#include "coordinator/api/devices.h"

#include "coordinator/engine/transaction.h"
#include "coordinator/store/agents.h"

namespace harrow::api {
namespace {

Names DevicesCalled(const store::AgentRecord& agent, const std::string& name) {
  Names all;
  Names called;
  for (const v1::Device& device : agent.hello.devices()) {
    all.push_back(device.id());
    if (device.id() == name || (device.has_card() && std::to_string(device.card()) == name)) {
      called.push_back(device.id());
    }
  }
  if (called.empty()) throw NotFound("agent {}: {}", agent.name, UnknownName("device", name, all));
  return called;
}

}  // namespace

v1::QuarantineDeviceResponse QuarantineDevice(const Call& call, const v1::QuarantineDeviceRequest& request) {
  return call.Write([&](engine::Transaction& tx) {
    v1::QuarantineDeviceResponse response;
    for (const std::string& device : DevicesCalled(store::LoadAgent(tx.db, request.agent()), request.device())) {
      tx.QuarantineDevice(request.agent(), device, SignedReason(call.caller, request.reason()));
      response.add_device_ids(device);
    }
    tx.AdvanceAllJobs();
    return response;
  });
}

v1::RestoreDeviceResponse RestoreDevice(const Call& call, const v1::RestoreDeviceRequest& request) {
  return call.Write([&](engine::Transaction& tx) {
    v1::RestoreDeviceResponse response;
    for (const std::string& device : DevicesCalled(store::LoadAgent(tx.db, request.agent()), request.device())) {
      tx.RestoreDevice(request.agent(), device);
      response.add_device_ids(device);
    }
    return response;
  });
}

}  // namespace harrow::api

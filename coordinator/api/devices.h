#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/admin.pb.h"

// Taking a device out by hand, and putting it back.
namespace harrow::api {

v1::QuarantineDeviceResponse QuarantineDevice(const Call& call, const v1::QuarantineDeviceRequest& request);
v1::RestoreDeviceResponse RestoreDevice(const Call& call, const v1::RestoreDeviceRequest& request);

}  // namespace harrow::api

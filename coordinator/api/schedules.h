#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/admin.pb.h"

// The calls about schedules.
namespace harrow::api {

v1::SetScheduleResponse SetSchedule(const Call& call, const v1::SetScheduleRequest& request);
v1::ListSchedulesResponse ListSchedules(const Call& call, const v1::ListSchedulesRequest& request);
v1::DeleteScheduleResponse DeleteSchedule(const Call& call, const v1::DeleteScheduleRequest& request);

}  // namespace harrow::api

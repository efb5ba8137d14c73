#pragma once

#include "coordinator/farm/access.h"

// Jobs that the coordinator submits by itself.
namespace harrow::farm {

v1::SetScheduleResponse SetSchedule(const Call& call, const v1::SetScheduleRequest& request);
v1::ListSchedulesResponse ListSchedules(const Call& call, const v1::ListSchedulesRequest& request);
v1::DeleteScheduleResponse DeleteSchedule(const Call& call, const v1::DeleteScheduleRequest& request);

// Submits one job for each schedule that is due, however many of its times have passed.
void FireSchedules(Live& live);

}  // namespace harrow::farm

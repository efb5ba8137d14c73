#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/admin.pb.h"

namespace harrow::api {

v1::ListAuditEntriesResponse ListAuditEntries(const Call& call, const v1::ListAuditEntriesRequest& request);

}  // namespace harrow::api

#pragma once

#include <google/protobuf/message.h>

#include "coordinator/auth/tokens.h"
#include "coordinator/store/access/audit.h"

namespace harrow::auth {

// Sums up any request for the audit trail. Only fields that are known to hold no secret are quoted, so a new one is
// left out by default.
store::AuditRecord AuditRecordOf(const Caller& caller, const google::protobuf::Message& request);

}  // namespace harrow::auth

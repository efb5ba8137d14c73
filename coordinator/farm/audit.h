#pragma once

#include "coordinator/farm/access.h"

// The audit trail. Entries are written by Farm::Recording.
namespace harrow::farm {

// Sums up any request. Only fields that are known to hold no secret are quoted, so a new one is left out by default.
Deed DeedOf(const Caller& caller, const google::protobuf::Message& request);

v1::ListAuditEntriesResponse ListAuditEntries(const Call& call, const v1::ListAuditEntriesRequest& request);

}  // namespace harrow::farm

#pragma once

#include "agent/settings.h"
#include "common/base/files.h"
#include "common/rpc/token.h"

namespace harrow::agent {

// Works for the coordinator, through any outage, until `interrupt` becomes readable or its settings say to leave.
// Then it stops its attempts and reports them. Throws if the coordinator turns it away for good.
void RunAgent(const Settings& settings, const Token& credential, const File& interrupt);

}  // namespace harrow::agent

#pragma once

#include <string>

#include "coordinator/api/farm.h"
#include "coordinator/auth/tokens.h"

namespace harrow::web {

// Makes one of the viewer's calls of FarmService, with its messages in Protobuf's JSON. Throws as the call does.
std::string CallWithJson(api::Farm& farm, const auth::Identity& identity, const std::string& secret,
                         const std::string& name, const std::string& request);

}  // namespace harrow::web

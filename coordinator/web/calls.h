#pragma once

#include <string>

#include "coordinator/farm/access.h"

namespace harrow::web {

// Makes one of the viewer's calls of FarmService, with its messages in Protobuf's JSON. Throws as the call does.
std::string CallWithJson(farm::Farm& farm, const farm::Identity& identity, const std::string& secret,
                         const std::string& name, const std::string& request);

}  // namespace harrow::web

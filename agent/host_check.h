#pragma once

#include "agent/execution/host_settings.h"

namespace harrow::agent {

// For `harrow-agent --check`: prints what works on this host and what does not, with the remedy. Returns whether an
// agent with these settings could take work.
bool PrintHostCheck(const HostSettings& settings);

}  // namespace harrow::agent

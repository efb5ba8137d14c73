#pragma once

#include "common/base/tool.h"

// Every call of a vendor's tool goes through these two, so that the fuzz targets can answer in its place.
namespace harrow::devices {

bool IsOnPath(const std::string& program);

// Throws Unavailable if the tool cannot start, and DeadlineExceeded if it is killed for running past `timeout`.
ToolReply RunTool(const Names& arguments, absl::Duration timeout);

}  // namespace harrow::devices

#pragma once

#include <span>

#include "harrow/v1/types.pb.h"

namespace harrow {

// Without what matters only for running something on it.
v1::Device AsListed(v1::Device device);

// The first of a task's devices, with the variables that pin a process to all of them, and the CPUs next to any.
v1::Device Combined(std::span<const v1::Device> devices);

}  // namespace harrow

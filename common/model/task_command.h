#pragma once

#include <array>
#include <string>
#include <string_view>

#include "common/base/process.h"
#include "harrow/v1/agent.pb.h"

// The contract between the agent and a suite's process: what it is started with, and the files that it answers in.
namespace harrow {

// They stack: an inherited HIP mask would filter again what our ROCr mask leaves.
inline constexpr std::array<std::string_view, 6> kDeviceMasks = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                                                 "HIP_VISIBLE_DEVICES",  "GPU_DEVICE_ORDINAL",
                                                                 "ZE_AFFINITY_MASK",     "ONEAPI_DEVICE_SELECTOR"};

struct TaskPaths {
  fs::path work;
  fs::path suite;
  fs::path environment;
  fs::path inputs;
  fs::path cache;
  fs::path results;
  fs::path outputs;
  fs::path versions;
  fs::path list;
  fs::path expect;
  fs::path selection;
};

// `inherited` is the agent's own environment. Harrow's variables, every vendor's device mask and the suite's secrets
// are taken out of it first, so that only what is set here counts. `device` is Combined, if there are several.
ProcessSpec TaskCommand(const v1::Assignment& assignment, const std::string& agent, const v1::Device& device,
                        const TaskPaths& paths, Values inherited);

// What HARROW_SELECTION holds.
std::string SelectionLines(const v1::Assignment& assignment);

// Tells the processes of a task on several devices where to meet, in Harrow's words and in PyTorch's.
Values RendezvousAt(int port);

// Reads the `name=value` lines of HARROW_OUTPUTS or HARROW_VERSIONS. The last of a name wins.
Values ParseNameValueLines(std::string_view bytes);

}  // namespace harrow

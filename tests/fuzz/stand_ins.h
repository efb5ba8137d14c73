#pragma once

#include <string_view>

#include "common/base/files.h"

// The linker takes these in place of agent/devices/tool.cc and common/base/log.cc, so that a target spawns and prints
// nothing.
namespace harrow::fuzz {

// What the vendors' tools will say, call by call, with a form feed between. The last reply repeats.
void SetToolReplies(std::string_view replies);

// An empty folder that goes with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { RemoveTree(path_); }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace harrow::fuzz

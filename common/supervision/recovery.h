#pragma once

#include <memory>
#include <string>

#include "common/supervision/process_tree.h"

namespace harrow {

// What is left of a tree that an earlier process recorded. Null if `record` is damaged.
std::unique_ptr<ProcessTree> RecoverTree(const std::string& record);

}  // namespace harrow

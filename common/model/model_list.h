#pragma once

#include <string_view>

#include "common/base/names.h"

namespace harrow {

// Reads a text file of model names: `name`, `name,batch` or `name batch` on each line, with `#` comments and an
// optional header. A name that repeats is kept once. A line that could be read two ways is refused.
Names ParseModelList(std::string_view bytes, std::string_view file_name);

// Keeps the first of each name, in order.
Names WithoutRepeats(Names names);

}  // namespace harrow

#pragma once

#include <string>
#include <string_view>

// Users' text in paths.
namespace harrow {

// Any text as one file name, different for different texts: `/`, `%` and a leading dot are escaped as in a URL.
std::string PathComponent(std::string_view text);

// Whether `path` is relative and cannot leave the folder that it is joined to.
bool IsContainedPath(std::string_view path);

}  // namespace harrow

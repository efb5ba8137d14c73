#pragma once

#include <string>
#include <string_view>

#include "common/base/names.h"

// Users' text within Markdown and XML, where it must stay text.
namespace harrow::cli::report {

// One line in a code span, the only place where GitHub makes no mention, link or emoji of it. Longer text is cut.
std::string Code(std::string_view text, size_t max_bytes = 200);

// As it is if nothing in it could be markup, and otherwise as Code. Not for the start of a line.
std::string Prose(std::string_view text, size_t max_bytes = 200);

// A line of a table, from cells that are already Markdown.
std::string TableRow(const Names& cells);

// Sentences as a block quote, with a blank line after each.
std::string Warnings(const Names& sentences);

// Without colour codes and the characters that XML forbids. Lines stay lines.
std::string XmlSafe(std::string_view text);

}  // namespace harrow::cli::report

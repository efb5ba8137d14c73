#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "common/base/width.h"

// Data goes to standard output, and progress to standard error. Colour and redrawing are only for terminals.
namespace harrow::cli {

enum class Colour : std::uint8_t { kNone, kRed, kGreen, kYellow, kDim, kBold };

class Output {
 public:
  explicit Output(std::FILE* file);

  bool IsTerminal() const { return is_terminal_; }
  // Without limit, unless it is a terminal.
  size_t Columns() const;
  size_t Lines() const;

  std::string Painted(std::string_view text, Colour colour) const;

  void Print(std::string_view text) const;
  void PrintLine(std::string_view text) const;
  // Throws if anything could not be written, so that a full disk is not a success.
  void Flush() const;

 private:
  std::FILE* file_;
  bool is_terminal_;
  bool has_colour_;
};

const Output& Out();
const Output& Err();

// One line on standard error.
void Note(std::string_view message);
void PrintError(std::string_view message);

// For the words of outcomes, verdicts and states.
Colour ColourOf(std::string_view word);

// As it must be typed in a shell.
std::string ShellQuoted(std::string_view word);

}  // namespace harrow::cli

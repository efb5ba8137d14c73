#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands/expect/scope.h"

// Expectations arranged as a baseline file has them.
namespace harrow::cli {

enum class BaselineLayout : std::uint8_t { kXpuOps, kPytorch };

struct BaselineSheet {
  struct Row {
    std::string model;
    // One for each column, null where nothing is expected.
    std::vector<const v1::Expectation*> cells;
  };

  std::string suite;
  // Empty if no expectation names one.
  std::string mode;
  std::string file_name;
  BaselineLayout layout = BaselineLayout::kXpuOps;
  // Values of an axis, or `accuracy` alone in PyTorch's layout.
  Names columns;
  std::vector<Row> rows;
};

struct BaselineChoice {
  Values variant;
  Values labels;
  // By default that of the file which was imported.
  std::optional<BaselineLayout> layout;
};

// A sheet for each mode, pointing into `stored`. It takes the suite's unexpired expectations of whole models that do
// not contradict the choice. If two that exclude each other differ on a cell, it is InvalidInput.
std::vector<BaselineSheet> BaselineSheetsOf(const plan::SuiteSpec& suite, const Expectations& stored,
                                            BaselineChoice choice);

}  // namespace harrow::cli

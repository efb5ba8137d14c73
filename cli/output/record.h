#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "common/base/names.h"

namespace harrow::cli {

// One row of output for programs. It hides the JSON library from the commands.
class Record {
 public:
  explicit Record(nlohmann::ordered_json json);

  std::string Json(bool is_indented) const;
  Names Fields() const;
  // A flat object becomes `k=v,k=v`. Text that a spreadsheet would run as a formula gets a leading apostrophe.
  Names CsvCells() const;

 private:
  std::shared_ptr<const nlohmann::ordered_json> json_;
};

}  // namespace harrow::cli

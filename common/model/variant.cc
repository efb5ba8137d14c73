#include "common/model/variant.h"

#include <absl/strings/str_join.h>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {

std::string FormatVariant(const Values& variant) { return absl::StrJoin(variant, ",", absl::PairFormatter("=")); }

Values ParseVariant(std::string_view text) { return ParseAssignments(SplitCommas(text), "a variant"); }

void CheckAxisValue(const std::string& value) {
  if (value == "all") throw InvalidInput("`all` cannot be an axis value: in a matrix it stands for every value");
  constexpr size_t kMaxValueBytes = 200;
  if (value.empty() || value.size() > kMaxValueBytes || value.find(',') != std::string::npos ||
      Printable(value) != value || Trimmed(value) != value) {
    throw InvalidInput("{} cannot be an axis value: use one line without commas, of at most {} bytes", Quoted(value),
                       kMaxValueBytes);
  }
}

}  // namespace harrow

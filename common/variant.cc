#include "common/variant.h"

#include <absl/strings/str_join.h>

#include "common/text.h"

namespace harrow {

std::string FormatVariant(const Values& variant) { return absl::StrJoin(variant, ",", absl::PairFormatter("=")); }

Values ParseVariant(std::string_view text) { return ParseAssignments(SplitCommas(text), "a variant"); }

}  // namespace harrow

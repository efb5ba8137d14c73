#include "coordinator/store/sql/page.h"

#include <absl/strings/numbers.h>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::store {

int64_t PagePosition(std::string_view token, int64_t first) {
  if (!token.empty() && !absl::SimpleAtoi(std::string(token), &first)) {
    throw InvalidInput("{} is not a page token; pass the last answer's next_page_token", Quoted(token));
  }
  return first;
}

}  // namespace harrow::store

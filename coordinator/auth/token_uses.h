#pragma once

#include <absl/time/time.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "coordinator/store/access/tokens.h"

namespace harrow::auth {

// When each token was last used. A commit for every call would cost too much, so the database lags behind this. Any
// thread may call.
class TokenUses {
 public:
  // Returns whether to store this use too.
  bool Note(const std::string& name, absl::Time now);
  std::optional<absl::Time> LastOf(const store::TokenRecord& token) const;

 private:
  struct Use {
    absl::Time last;
    absl::Time stored = absl::InfinitePast();
  };

  mutable std::mutex mutex_;
  std::map<std::string, Use> uses_;  // Guarded by mutex_.
};

}  // namespace harrow::auth

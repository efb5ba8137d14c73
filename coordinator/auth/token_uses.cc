#include "coordinator/auth/token_uses.h"

namespace harrow::auth {

bool TokenUses::Note(const std::string& name, absl::Time now) {
  const std::lock_guard lock(mutex_);
  Use& use = uses_[name];
  use.last = now;
  if (now - use.stored < absl::Minutes(1)) return false;
  use.stored = now;
  return true;
}

std::optional<absl::Time> TokenUses::LastOf(const store::TokenRecord& token) const {
  const std::lock_guard lock(mutex_);
  const auto use = uses_.find(token.name);
  // An earlier token may have had its name.
  return use != uses_.end() && use->second.last > token.created_at ? use->second.last : token.last_used_at;
}

}  // namespace harrow::auth

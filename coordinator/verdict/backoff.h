#pragma once

#include <absl/time/time.h>

#include <optional>
#include <span>

namespace harrow::verdict {

// When to repeat a task or a prepare whose attempts exited with 75 at these times, oldest first. Each pause is as long
// as the trouble has lasted so far. Absent once it has lasted for `period`, and for at least three attempts.
std::optional<absl::Time> NextTry(std::span<const absl::Time> asked_at, absl::Duration period);

}  // namespace harrow::verdict

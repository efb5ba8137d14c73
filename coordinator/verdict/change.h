#pragma once

#include "harrow/v1/history.pb.h"

namespace harrow::verdict {

// How one case differs between two jobs, metrics aside. Null stands for a case that the job does not have.
// Unspecified if it does not differ.
v1::ChangeKind ChangeBetween(const v1::Case* before, const v1::Case* after, v1::ResultFormat format);

}  // namespace harrow::verdict

#pragma once

#include <string>
#include <string_view>

#include "harrow/storage/v1/bisection.pb.h"

// What a search says of itself. Its summary is "31 failures: " and then its news.
namespace harrow::bisection {

// Anything but a whole commit stays as it is.
std::string ShortCommit(const std::string& commit);

void TellProgress(storage::v1::Search& search, std::string_view progress);
void TellCulprit(storage::v1::Search& search);

void ConcludeWithCulprit(storage::v1::Search& search);
void ConcludeWithoutCulprit(storage::v1::Search& search, std::string_view reason);

}  // namespace harrow::bisection

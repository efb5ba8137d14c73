#pragma once

#include <string>
#include <string_view>

#include "harrow/storage/v1/bisection.pb.h"

// What a search says of itself.
namespace harrow::bisection {

// Anything but a whole commit stays as it is.
std::string ShortCommit(const std::string& commit);

// Makes its summary "31 failures: " and the news, or its culprit if it has one.
void Tell(storage::v1::Search& search, std::string_view news);

void Conclude(storage::v1::Search& search);
void ConcludeWithoutCulprit(storage::v1::Search& search, std::string_view reason);

}  // namespace harrow::bisection

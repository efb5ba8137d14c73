#pragma once

#include <string>
#include <string_view>

// A suite with a `source` serves many repositories. In jobs it goes by a name for each, such as
// pytest@example.org/team/project, so their history, expectations and baselines never meet.
namespace harrow {

inline constexpr char kProjectMark = '@';

// The same for every way to write one repository: with any scheme or user, and with or without .git. Refuses what an
// agent could not fetch, and a URL that holds a password.
std::string SuiteOfProject(const std::string& suite, std::string_view repository);

// The name that it was pushed under.
std::string_view WithoutProject(std::string_view suite);

// With a project or without.
void CheckSuiteName(std::string_view suite);

// Whether a revision is a whole SHA-1 or SHA-256, and so can never move.
bool IsCommit(std::string_view revision);

// Also if it is abbreviated.
bool IsHash(std::string_view revision);

}  // namespace harrow

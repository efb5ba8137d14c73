#include "coordinator/bisection/findings.h"

#include <fmt/core.h>

#include "common/base/text.h"
#include "common/model/project.h"

namespace harrow::bisection {

std::string ShortCommit(const std::string& commit) { return IsCommit(commit) ? commit.substr(0, 12) : commit; }

void Tell(storage::v1::Search& search, std::string_view news) {
  v1::Search& shown = *search.mutable_shown();
  std::string finding(news);
  if (shown.has_culprit()) {
    finding = fmt::format("commit {} ({})", ShortCommit(shown.culprit().id()), shown.culprit().subject());
    if (shown.confirmed() < shown.results()) finding += fmt::format(", confirmed for {} of them", shown.confirmed());
  }
  const char* noun = shown.verdict() == v1::VERDICT_SLOWER ? "slowdown" : "failure";
  shown.set_summary(fmt::format("{}: {}", Count(shown.results(), noun), finding));
}

void Conclude(storage::v1::Search& search) {
  search.set_is_concluded(true);
  search.mutable_shown()->set_is_running(false);
}

void ConcludeWithoutCulprit(storage::v1::Search& search, std::string_view reason) {
  Conclude(search);
  Tell(search, fmt::format("no culprit, as {}", reason));
}

}  // namespace harrow::bisection

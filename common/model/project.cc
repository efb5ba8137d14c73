#include "common/model/project.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace harrow {
namespace {

constexpr size_t kMaxProjectBytes = 120;

bool SuitsProjectName(char c) {
  return absl::ascii_isalnum(c) || std::string_view("._+-/:").find(c) != std::string_view::npos;
}

// "host/path" for a URL or for ssh's user@host:path, and "/path" for a folder.
std::string AddressOf(std::string_view repository) {
  if (repository.starts_with('/')) return std::string(repository);
  const size_t scheme = repository.find("://");
  const bool is_url = scheme != std::string_view::npos;
  const std::string_view rest = is_url ? repository.substr(scheme + 3) : repository;
  const size_t end = std::min(rest.find_first_of(is_url ? "/" : "/:"), rest.size());
  if (!is_url && (end == 0 || !rest.substr(end).starts_with(':') || rest.starts_with('-'))) {
    throw InvalidInput("{} is neither a URL nor an absolute path; for the current folder, write $PWD",
                       Quoted(repository));
  }
  std::string_view host = rest.substr(0, end);
  if (const size_t user = host.rfind('@'); user != std::string_view::npos) {
    if (host.substr(0, user).find(':') != std::string_view::npos) {
      throw InvalidInput(
          "the repository's URL holds a password, which every viewer could read; give git on the agents' hosts the "
          "credentials");
    }
    host.remove_prefix(user + 1);
  }
  return absl::AsciiStrToLower(std::string(host)) + '/' + std::string(rest.substr(std::min(end + 1, rest.size())));
}

}  // namespace

std::string SuiteOfProject(const std::string& suite, std::string_view repository) {
  const std::string address = AddressOf(repository);
  std::string project = (fs::path("/") / address).lexically_normal().string().substr(address.starts_with('/') ? 0 : 1);
  for (const char* ending : {"/", ".git", "/"}) project = std::string(absl::StripSuffix(project, ending));
  if (project.empty()) throw InvalidInput("{} names no repository", Quoted(repository));
  if (project.size() > kMaxProjectBytes || !std::ranges::all_of(project, SuitsProjectName)) {
    // A digest keeps it apart from others that read the same.
    const std::string digest = Digest(project).substr(0, 8);
    std::ranges::replace_if(project, std::not_fn(SuitsProjectName), '_');
    project = project.substr(project.size() - std::min(project.size(), kMaxProjectBytes)) + '-' + digest;
  }
  return suite + kProjectMark + project;
}

std::string_view WithoutProject(std::string_view suite) { return suite.substr(0, suite.find(kProjectMark)); }

void CheckSuiteName(std::string_view suite) {
  const std::string_view name = WithoutProject(suite);
  CheckName("a suite", name);
  if (name == suite) return;
  const std::string_view project = suite.substr(name.size() + 1);
  if (project.empty() || project.size() > 2 * kMaxProjectBytes || !std::ranges::all_of(project, SuitsProjectName)) {
    throw InvalidInput("{} names no project; write it as `harrow results` does", Quoted(suite));
  }
}

bool IsCommit(std::string_view revision) {
  return (revision.size() == 40 || revision.size() == 64) && IsHash(revision);
}

bool IsHash(std::string_view revision) {
  constexpr size_t kFewestDigits = 7;
  return revision.size() >= kFewestDigits && std::ranges::all_of(revision, absl::ascii_isxdigit);
}

}  // namespace harrow

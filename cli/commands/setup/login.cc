#include <algorithm>

#include "cli/arguments/standard_input.h"
#include "cli/client/client.h"
#include "cli/client/home.h"
#include "cli/commands/commands.h"
#include "cli/output/terminal.h"
#include "common/base/error.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/user_file.h"

namespace harrow::cli {
namespace {

ExitCode Login(const Arguments& arguments) {
  const std::string path = arguments.Text("FILE", "-");
  if (path.starts_with("harrow1~")) {
    throw InvalidInput("others can read a command line; run `harrow login` alone, and paste the token then");
  }
  const Token token = path == "-" ? Token::Parse(ReadSecret("Token: "), "the input")
                                  : Token::Parse(DecodeUserFile(ReadFile(path), path), path);
  v1::ListJobsRequest probe;
  probe.set_page_size(1);
  Client(token).Call(probe);
  fs::create_directories(LoginFile().parent_path());
  ReplaceFile(LoginFile(), token.ToString() + '\n');
  Note(fmt::format("Logged in to {}.{}", token.address,
                   Variable("HARROW_TOKEN").empty() ? "" : " HARROW_TOKEN is set, and comes first."));
  return ExitCode::kSuccess;
}

ExitCode Logout(const Arguments& /*arguments*/) {
  Note(fs::remove(LoginFile()) ? "Logged out." : "You were not logged in.");
  return ExitCode::kSuccess;
}

}  // namespace

Commands LoginCommands() {
  return {{"login",
           "Check a token, and use it from now on",
           "harrow login < /var/lib/harrow/admin.token",
           {Optional("FILE", "", "A file with the token [standard input]")},
           Login},
          {"logout", "Forget the stored token", "harrow logout", {}, Logout}};
}

}  // namespace harrow::cli

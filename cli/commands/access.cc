#include <algorithm>

#include "cli/client.h"
#include "cli/home.h"
#include "cli/output/listing.h"
#include "cli/output/phrases.h"
#include "cli/records.h"
#include "common/base/error.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

ExitCode Login(const Arguments& arguments) {
  const std::string path = arguments.Text("FILE", "-");
  if (path.starts_with("harrow1~")) {
    throw InvalidInput("others can read a command line; run `harrow login` alone, and paste the token then");
  }
  const Token token = path == "-" ? Token::Parse(DecodeText(ReadSecret("Token: ")), "the input")
                                  : Token::Parse(DecodeText(ReadFile(path)), path);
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

ExitCode CreateToken(const Arguments& arguments) {
  v1::CreateTokenRequest request;
  request.set_name(arguments.Text("NAME"));
  const std::string role = arguments.Text("--role", "submitter");
  if (const Names roles = {"viewer", "submitter", "admin"}; role != "agent" && std::ranges::count(roles, role) == 0) {
    throw InvalidInput("{}", UnknownName("role", role, roles));
  }
  request.set_role(ParseWord<v1::Role>(role));
  Out().PrintLine(Client().Call(request).token());
  Note("This is the only time that it is shown. It goes in HARROW_TOKEN, or into `harrow login`.");
  return ExitCode::kSuccess;
}

ExitCode ListTokens(const Arguments& arguments) {
  Listing listing(FormatOf(arguments), RecordOf(v1::ListTokensResponse::Token()), {"TOKEN", "ROLE", "CREATED"});
  const v1::ListTokensResponse stored = Client().Call(v1::ListTokensRequest());
  for (const auto& token : stored.tokens()) {
    listing.Add(RecordOf(token), {token.name(), Word(token.role()), LocalTime(token.created_at())});
  }
  listing.Finish("No tokens.");
  return ExitCode::kSuccess;
}

ExitCode RevokeToken(const Arguments& arguments) {
  v1::RevokeTokenRequest request;
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Token {} is revoked.", request.name()));
  return ExitCode::kSuccess;
}

ExitCode SetSecret(const Arguments& arguments) {
  v1::SetSecretRequest request;
  request.set_name(arguments.Text("NAME"));
  if (request.name().find('=') != std::string::npos) {
    throw InvalidInput(
        "others can read a command line; give only the secret's name, and pipe its value to standard input");
  }
  Client client;
  request.set_value(ReadSecret("Value: "));
  client.Call(request);
  Note(fmt::format("Secret {} is set, for the suites that declare it.", request.name()));
  return ExitCode::kSuccess;
}

ExitCode ListSecrets(const Arguments& arguments) {
  Listing listing(FormatOf(arguments), RecordOf(v1::ListSecretsResponse::Secret()), {"SECRET", "SET"});
  const v1::ListSecretsResponse stored = Client().Call(v1::ListSecretsRequest());
  for (const auto& secret : stored.secrets()) {
    listing.Add(RecordOf(secret), {secret.name(), LocalTime(secret.set_at())});
  }
  listing.Finish("No secrets. Set one with `harrow secret set NAME`.");
  return ExitCode::kSuccess;
}

ExitCode RemoveSecret(const Arguments& arguments) {
  v1::DeleteSecretRequest request;
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Secret {} is removed.", request.name()));
  return ExitCode::kSuccess;
}

}  // namespace

Commands AccessCommands() {
  const Option token = Required("NAME", "The token's name");
  const Option secret = Required("NAME", "The variable that suites get it in");
  return {{"login",
           "Check a token, and use it from now on",
           "harrow login < /var/lib/harrow/admin.token",
           {Optional("FILE", "", "A file with the token [standard input]")},
           Login},
          {"logout", "Forget the stored token", "harrow logout", {}, Logout},
          {"token", "Manage the tokens of people and programs", "harrow token create nightly --role submitter"},
          {"token create",
           "Print a new token",
           "harrow token create nightly --role submitter",
           {token, Optional("--role", "ROLE", "viewer, submitter (the default) or admin")},
           CreateToken},
          {"token list",
           "List the tokens' names and roles, and the join tokens that still work",
           "harrow token list",
           {FormatOption()},
           ListTokens},
          {"token revoke", "Refuse a token from now on", "harrow token revoke nightly", {token}, RevokeToken},
          {"secret", "Manage the secrets that suites can declare", "harrow secret set HF_TOKEN < token.txt"},
          {"secret set",
           "Store a secret from standard input; it cannot be read back",
           "harrow secret set HF_TOKEN < token.txt",
           {secret},
           SetSecret},
          {"secret list", "List the secrets' names", "harrow secret list", {FormatOption()}, ListSecrets},
          {"secret remove", "Remove a secret", "harrow secret remove HF_TOKEN", {secret}, RemoveSecret}};
}

}  // namespace harrow::cli

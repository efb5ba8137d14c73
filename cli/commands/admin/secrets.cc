#include <absl/strings/match.h>

#include "cli/arguments/standard_input.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/admin_records.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/error.h"

namespace harrow::cli {
namespace {

ExitCode SetSecret(const Arguments& arguments) {
  v1::SetSecretRequest request;
  request.set_name(arguments.Text("NAME"));
  if (absl::StrContains(request.name(), '=')) {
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

Commands SecretCommands() {
  const Option secret = Required("NAME", "The variable that suites get it in");
  return {{"secret", "Manage the secrets that suites can declare", "harrow secret set HF_TOKEN < token.txt"},
          {"secret set",
           "Store a secret from standard input; it cannot be read back",
           "harrow secret set HF_TOKEN < token.txt",
           {secret},
           SetSecret},
          {"secret list", "List the secrets' names", "harrow secret list", {FormatOption()}, ListSecrets},
          {"secret remove", "Remove a secret", "harrow secret remove HF_TOKEN", {secret}, RemoveSecret}};
}

}  // namespace harrow::cli

#include <absl/strings/str_join.h>

#include <algorithm>

#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/admin_records.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/error.h"
#include "common/base/times.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

ExitCode CreateToken(const Arguments& arguments) {
  v1::CreateTokenRequest request;
  request.set_name(arguments.Text("NAME"));
  const std::string role = arguments.Text("--role", "submitter");
  if (const Names roles = {"viewer", "submitter", "admin"}; role != "agent" && std::ranges::count(roles, role) == 0) {
    throw InvalidInput("{}", UnknownName("role", role, roles));
  }
  request.set_role(ParseWord<v1::Role>(role));
  if (arguments.Has("--expires")) *request.mutable_lifetime() = ToProto(ParseDuration(arguments.Text("--expires")));
  Out().PrintLine(Client().Call(request).token());
  Note("This is the only time that it is shown. It goes in HARROW_TOKEN, or into `harrow login`.");
  return ExitCode::kSuccess;
}

ExitCode ListTokens(const Arguments& arguments) {
  Listing listing(FormatOf(arguments), RecordOf(v1::ListTokensResponse::Token()),
                  {"TOKEN", "ROLE", "CREATED", "EXPIRES", "LAST USED", "TRUSTED WITH"});
  const v1::ListTokensResponse stored = Client().Call(v1::ListTokensRequest());
  for (const auto& token : stored.tokens()) {
    listing.Add(RecordOf(token), {token.name(), Word(token.role()), LocalTime(token.created_at()),
                                  token.has_expires_at() ? LocalTime(token.expires_at()) : "never",
                                  token.has_last_used_at() ? LocalTime(token.last_used_at()) : "",
                                  absl::StrJoin(token.job_names(), " ")});
  }
  listing.Finish("No tokens.");
  return ExitCode::kSuccess;
}

ExitCode TrustToken(const Arguments& arguments) {
  v1::TrustTokenRequest request;
  request.set_name(arguments.Text("NAME"));
  for (const std::string& name : arguments.All("JOB_NAME")) request.add_job_names(name);
  Client().Call(request);
  Note(request.job_names().empty() ? fmt::format("Token {} is trusted with no job name.", request.name())
                                   : fmt::format("For everybody, {} now also means the jobs of token {}.",
                                                 absl::StrJoin(request.job_names(), " or "), request.name()));
  return ExitCode::kSuccess;
}

ExitCode RevokeToken(const Arguments& arguments) {
  v1::RevokeTokenRequest request;
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Token {} is revoked.", request.name()));
  return ExitCode::kSuccess;
}

}  // namespace

Commands TokenCommands() {
  const Option token = Required("NAME", "The token's name");
  return {{"token", "Manage the tokens of people and programs", "harrow token create nightly --role submitter"},
          {"token create",
           "Print a new token",
           "harrow token create nightly --role submitter",
           {token, Optional("--role", "ROLE", "viewer, submitter (the default) or admin"),
            Optional("--expires", "DURATION", "How long it works, up to 365d [for ever]")},
           CreateToken},
          {"token list",
           "List the tokens, with the join tokens that still work",
           "harrow token list",
           {FormatOption()},
           ListTokens},
          {"token trust",
           "Make a token's jobs of these names count for everybody, as an admin's do",
           "harrow token trust ci nightly 'xpu-pull-*'",
           {token, Repeated("JOB_NAME", "", "In place of its earlier ones; * stands for any text")},
           TrustToken},
          {"token revoke", "Refuse a token from now on", "harrow token revoke nightly", {token}, RevokeToken}};
}

}  // namespace harrow::cli

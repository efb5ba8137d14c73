#include "agent/link/enrolment.h"

#include "agent/link/retry.h"
#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/random.h"
#include "common/base/times.h"
#include "common/rpc/connection.h"
#include "harrow/v1/agent.grpc.pb.h"

namespace harrow::agent {
namespace {

// Returns false if it was interrupted.
bool JoinFarm(const fs::path& data, const Token& join_token, absl::Time give_up_at, const File& interrupt) {
  // Stored before it is sent, so that a join whose answer is lost can be repeated.
  const fs::path pending = data / "credential.pending";
  if (!fs::exists(pending)) ReplaceFile(pending, RandomHex(kSecretDigits));
  v1::JoinRequest request;
  request.set_secret(ReadFile(pending));

  const std::shared_ptr<grpc::Channel> channel = Connect(join_token);
  v1::AgentService::Stub stub(channel);
  for (bool has_warned = false; true; has_warned = true) {
    try {
      log::Info("joined as agent {}", Call(stub, &v1::AgentService::Stub::Join, request, absl::Seconds(30)).name());
      break;
    } catch (const Error& error) {
      if (!IsRetryable(error)) throw;
      if (SteadyNow() >= give_up_at) {
        throw Unavailable("cannot reach the coordinator at {} ({})", join_token.address, error.what());
      }
      if (!has_warned) {
        log::Warning("cannot reach the coordinator at {} ({}); trying on", join_token.address, error.what());
      }
      if (AwaitReadable(interrupt, absl::ZeroDuration())) return false;
      PauseForReconnection(*channel);
    }
  }
  Token credential = join_token;
  credential.secret = request.secret();
  ReplaceFile(data / "credential", credential.ToString() + '\n');
  ReplaceFile(data / "joined-with", Digest(join_token.secret));
  fs::remove(pending);
  return true;
}

}  // namespace

std::optional<Token> Enrol(const fs::path& data, const Enrolment& enrolment, const File& interrupt) {
  const auto parse = [&](const std::string& text, const std::string& source) {
    Token token = Token::Parse(text, source);
    if (!enrolment.coordinator.empty()) token.address = Address::Parse(enrolment.coordinator).ToString();
    return token;
  };
  const fs::path stored = data / "credential";
  if (!enrolment.join_token.empty()) {
    const Token token = parse(enrolment.join_token, "HARROW_JOIN_TOKEN");
    try {
      if (ReadFileIfExists(data / "joined-with") != Digest(token.secret) &&
          !JoinFarm(data, token, SteadyNow() + enrolment.timeout, interrupt)) {
        return std::nullopt;
      }
    } catch (const Error& error) {
      if (IsOutage(error)) throw;
      if (!fs::exists(stored)) {
        throw Error(error.code(), fmt::format("HARROW_JOIN_TOKEN was refused: {}", error.what()));
      }
      log::Warning("HARROW_JOIN_TOKEN was refused ({}); using the stored credential", error.what());
    }
  }
  if (!fs::exists(stored)) {
    throw InvalidInput(
        "this agent has not joined a farm; run `harrow agent add NAME`, and put what it prints in HARROW_JOIN_TOKEN");
  }
  return parse(ReadFile(stored), stored.string());
}

}  // namespace harrow::agent

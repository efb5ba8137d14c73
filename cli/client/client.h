#pragma once

#include <absl/time/time.h>

#include <memory>
#include <string>
#include <vector>

#include "common/rpc/token.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::cli {

// The calls of FarmService and AdminService. This header keeps gRPC out of the commands.
// clang-format off
#define HARROW_FARM_CALLS(X)                                                                                         \
  X(SubmitJob) X(RerunJob) X(CancelJob) X(ImportJob) X(GetJob) X(WaitJob) X(ListJobs) X(ListResults) X(ListAttempts) \
  X(ListCauses) X(CompareJobs) X(GetHistory) X(ListFlaky) X(ListExpectations) X(GetReproduction) X(ReadLog)          \
  X(ReadArtifact) X(ListAgents) X(ListPools) X(ListSuites) X(GetList) X(OpenDashboard) X(BisectJob) X(GetUsage)
#define HARROW_ADMIN_CALLS(X)                                                                                  \
  X(AddAgent) X(RemoveAgent) X(CreateToken) X(ListTokens) X(RevokeToken) X(PushSuite) X(SetList) X(DeleteList) \
  X(SetExpectations) X(AcceptResults) X(DeleteExpectations) X(SetSecret) X(ListSecrets) X(DeleteSecret)        \
  X(SetSchedule) X(ListSchedules) X(DeleteSchedule) X(SetHook) X(ListHooks) X(DeleteHook)                      \
  X(DrainAgent) X(ResumeAgent) X(LabelAgent) X(QuarantineDevice) X(RestoreDevice) X(ListAuditEntries)          \
  X(CreateBackup) X(CheckIntegrity) X(SetPool) X(DeletePool) X(TrustToken) X(DeleteJob)
// clang-format on

class Client {
 public:
  // Connects with the token that FindCredentials finds.
  Client();
  explicit Client(const Token& token);
  ~Client();

  // From now on, a call waits out a restart of the coordinator, and its rate limit. Only for calls that are safe to
  // repeat.
  void EnableRetries();

#define HARROW_DECLARE_CALL(Name) v1::Name##Response Call(const v1::Name##Request& request);
  HARROW_FARM_CALLS(HARROW_DECLARE_CALL)
  HARROW_ADMIN_CALLS(HARROW_DECLARE_CALL)
#undef HARROW_DECLARE_CALL

  v1::Job GetJob(const std::string& job);

  // Gives `visit` each page of a paged call.
  template <typename Request, typename Visit>
  void ForEachPage(Request request, const Visit& visit) {
    do {
      const auto page = Call(request);
      visit(page);
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
  }

 private:
  struct Connection;

  std::unique_ptr<Connection> connection_;
};

std::vector<v1::Attempt> AllAttempts(Client& client, const v1::ListAttemptsRequest& request);

}  // namespace harrow::cli

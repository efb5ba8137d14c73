

#include "coordinator/api/agents.h"
#include "coordinator/api/attempts.h"
#include "coordinator/api/expectations.h"
#include "coordinator/api/farm.h"
#include "coordinator/api/imports.h"
#include "coordinator/api/jobs.h"
#include "coordinator/api/overview.h"
#include "coordinator/api/pools.h"
#include "coordinator/api/results.h"
#include "coordinator/api/suites.h"
#include "coordinator/api/tokens.h"
#include "coordinator/service/dispatcher.h"
#include "coordinator/service/services.h"
#include "harrow/v1/farm.grpc.pb.h"

namespace harrow::service {
namespace {

class FarmService final : public v1::FarmService::CallbackService {
 public:
  explicit FarmService(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  HARROW_SERVE(SubmitJob, v1::ROLE_SUBMITTER)
  HARROW_SERVE(RerunJob, v1::ROLE_SUBMITTER)
  HARROW_SERVE(BisectJob, v1::ROLE_SUBMITTER)
  HARROW_SERVE(CancelJob, v1::ROLE_SUBMITTER)
  HARROW_SERVE(ImportJob, v1::ROLE_SUBMITTER)
  HARROW_SERVE(GetJob, v1::ROLE_VIEWER)
  HARROW_SERVE(ListJobs, v1::ROLE_VIEWER)
  HARROW_SERVE(ListTasks, v1::ROLE_VIEWER)
  HARROW_SERVE(ListResults, v1::ROLE_VIEWER)
  HARROW_SERVE(ListAttempts, v1::ROLE_VIEWER)
  HARROW_SERVE(ListCauses, v1::ROLE_VIEWER)
  HARROW_SERVE(CompareJobs, v1::ROLE_VIEWER)
  HARROW_SERVE(GetHistory, v1::ROLE_VIEWER)
  HARROW_SERVE(ListFlaky, v1::ROLE_VIEWER)
  HARROW_SERVE(ListExpectations, v1::ROLE_VIEWER)
  HARROW_SERVE(GetReproduction, v1::ROLE_VIEWER)
  HARROW_SERVE(ReadLog, v1::ROLE_VIEWER)
  HARROW_SERVE(ReadArtifact, v1::ROLE_VIEWER)
  HARROW_SERVE(ListAgents, v1::ROLE_VIEWER)
  HARROW_SERVE(ListPools, v1::ROLE_VIEWER)
  HARROW_SERVE(ListSuites, v1::ROLE_VIEWER)
  HARROW_SERVE(GetList, v1::ROLE_VIEWER)
  HARROW_SERVE(OpenDashboard, v1::ROLE_VIEWER)
  HARROW_SERVE(GetCaller, v1::ROLE_VIEWER)
  HARROW_SERVE(SearchFarm, v1::ROLE_VIEWER)
  HARROW_SERVE(ListNightlies, v1::ROLE_VIEWER)
  HARROW_SERVE(GetUsage, v1::ROLE_VIEWER)

  // Holds no worker while it waits.
  grpc::ServerUnaryReactor* WaitJob(grpc::CallbackServerContext* context, const v1::WaitJobRequest* request,
                                    v1::WaitJobResponse* response) override {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    if (const grpc::Status admission = dispatcher_.Admit(*context); !admission.ok()) {
      reactor->Finish(admission);
      return reactor;
    }
    api::Farm& farm = dispatcher_.farm();
    const auto answer = [=, &farm](JobId job) {
      reactor->Finish(StatusOf([&] { *response = api::AnswerWait(farm, SecretOf(*context), *request, job); }));
    };
    const auto wake = [this, answer](JobId job) { dispatcher_.Post([=] { answer(job); }); };
    const auto has_left = [context] { return context->IsCancelled(); };
    dispatcher_.Post([=, &farm] {
      const grpc::Status status = StatusOf([&] { api::WaitJob(farm, SecretOf(*context), *request, has_left, wake); });
      if (!status.ok()) reactor->Finish(status);
    });
    return reactor;
  }

 private:
  Dispatcher& dispatcher_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeFarmService(Dispatcher& dispatcher) {
  return std::make_unique<FarmService>(dispatcher);
}

}  // namespace harrow::service

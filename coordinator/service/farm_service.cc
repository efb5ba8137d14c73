#include "common/base/times.h"
#include "common/model/words.h"
#include "coordinator/farm/catalogue.h"
#include "coordinator/farm/expectations.h"
#include "coordinator/farm/import.h"
#include "coordinator/farm/insights.h"
#include "coordinator/farm/pools.h"
#include "coordinator/farm/queries.h"
#include "coordinator/farm/reproduction.h"
#include "coordinator/farm/rerun.h"
#include "coordinator/farm/roster.h"
#include "coordinator/farm/submit.h"
#include "coordinator/service/services.h"
#include "harrow/v1/farm.grpc.pb.h"

namespace harrow::service {
namespace {

class FarmService final : public v1::FarmService::CallbackService {
 public:
  explicit FarmService(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  HARROW_SERVE(SubmitJob, v1::ROLE_SUBMITTER, farm::SubmitJob)
  HARROW_SERVE(RerunJob, v1::ROLE_SUBMITTER, farm::RerunJob)
  HARROW_SERVE(CancelJob, v1::ROLE_SUBMITTER, farm::CancelJobOnRequest)
  HARROW_SERVE(ImportJob, v1::ROLE_SUBMITTER, farm::ImportJob)
  HARROW_SERVE(GetJob, v1::ROLE_VIEWER, farm::GetJob)
  HARROW_SERVE(ListJobs, v1::ROLE_VIEWER, farm::ListJobs)
  HARROW_SERVE(ListTasks, v1::ROLE_VIEWER, farm::ListTasks)
  HARROW_SERVE(ListResults, v1::ROLE_VIEWER, farm::ListResults)
  HARROW_SERVE(ListAttempts, v1::ROLE_VIEWER, farm::ListAttempts)
  HARROW_SERVE(ListCauses, v1::ROLE_VIEWER, farm::ListCauses)
  HARROW_SERVE(CompareJobs, v1::ROLE_VIEWER, farm::CompareJobs)
  HARROW_SERVE(GetHistory, v1::ROLE_VIEWER, farm::GetHistory)
  HARROW_SERVE(ListFlaky, v1::ROLE_VIEWER, farm::ListFlaky)
  HARROW_SERVE(ListExpectations, v1::ROLE_VIEWER, farm::ListExpectations)
  HARROW_SERVE(GetReproduction, v1::ROLE_VIEWER, farm::GetReproduction)
  HARROW_SERVE(ReadLog, v1::ROLE_VIEWER, farm::ReadLog)
  HARROW_SERVE(ReadArtifact, v1::ROLE_VIEWER, farm::ReadArtifact)
  HARROW_SERVE(ListAgents, v1::ROLE_VIEWER, farm::ListAgents)
  HARROW_SERVE(ListPools, v1::ROLE_VIEWER, farm::ListPools)
  HARROW_SERVE(ListSuites, v1::ROLE_VIEWER, farm::ListSuites)
  HARROW_SERVE(GetList, v1::ROLE_VIEWER, farm::GetList)
  HARROW_SERVE(OpenDashboard, v1::ROLE_VIEWER, farm::OpenDashboard)

  // Holds no worker while it waits.
  grpc::ServerUnaryReactor* WaitJob(grpc::CallbackServerContext* context, const v1::WaitJobRequest* request,
                                    v1::WaitJobResponse* response) override {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    if (const grpc::Status admission = dispatcher_.Admit(*context); !admission.ok()) {
      reactor->Finish(admission);
      return reactor;
    }
    const auto answer = [=, this](JobId job) {
      reactor->Finish(StatusOf([&] {
        // Again, since a revocation is one of the things that end a wait.
        dispatcher_.Authorize(*context, v1::ROLE_VIEWER);
        *response->mutable_job() = farm::JobWithForecast(dispatcher_.farm(), job);
        if (!request->has_timeout() && !IsFinal(response->job().state())) {
          throw Unavailable("the wait was interrupted; call again");
        }
      }));
    };
    dispatcher_.Post([=, this] {
      farm::JobWait wait;
      const grpc::Status found = StatusOf([&] {
        dispatcher_.Authorize(*context, v1::ROLE_VIEWER);
        wait.job = farm::ResolveJob(dispatcher_.farm(), request->job());
      });
      if (!found.ok()) {
        reactor->Finish(found);
        return;
      }
      wait.timeout = request->has_timeout() ? FromProto(request->timeout()) : absl::InfiniteDuration();
      wait.secret = SecretOf(*context);
      wait.has_left = [context] { return context->IsCancelled(); };
      wait.wake = [this, answer, job = wait.job] { dispatcher_.Post([=] { answer(job); }); };
      dispatcher_.farm().AwaitJob(std::move(wait));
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

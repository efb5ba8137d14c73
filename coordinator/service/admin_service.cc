

#include "coordinator/api/agents.h"
#include "coordinator/api/audit.h"
#include "coordinator/api/devices.h"
#include "coordinator/api/expectations.h"
#include "coordinator/api/hooks.h"
#include "coordinator/api/maintenance.h"
#include "coordinator/api/pools.h"
#include "coordinator/api/schedules.h"
#include "coordinator/api/secrets.h"
#include "coordinator/api/suites.h"
#include "coordinator/api/tokens.h"
#include "coordinator/service/dispatcher.h"
#include "coordinator/service/services.h"
#include "harrow/v1/admin.grpc.pb.h"

namespace harrow::service {
namespace {

class AdminService final : public v1::AdminService::CallbackService {
 public:
  explicit AdminService(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  HARROW_SERVE(AddAgent, v1::ROLE_ADMIN)
  HARROW_SERVE(RemoveAgent, v1::ROLE_ADMIN)
  HARROW_SERVE(DrainAgent, v1::ROLE_ADMIN)
  HARROW_SERVE(ResumeAgent, v1::ROLE_ADMIN)
  HARROW_SERVE(LabelAgent, v1::ROLE_ADMIN)
  HARROW_SERVE(QuarantineDevice, v1::ROLE_ADMIN)
  HARROW_SERVE(RestoreDevice, v1::ROLE_ADMIN)
  HARROW_SERVE(SetPool, v1::ROLE_ADMIN)
  HARROW_SERVE(DeletePool, v1::ROLE_ADMIN)
  HARROW_SERVE(CreateToken, v1::ROLE_ADMIN)
  HARROW_SERVE(ListTokens, v1::ROLE_ADMIN)
  HARROW_SERVE(RevokeToken, v1::ROLE_ADMIN)
  HARROW_SERVE(TrustToken, v1::ROLE_ADMIN)
  HARROW_SERVE(PushSuite, v1::ROLE_ADMIN)
  HARROW_SERVE(SetList, v1::ROLE_ADMIN)
  HARROW_SERVE(DeleteList, v1::ROLE_ADMIN)
  HARROW_SERVE(SetExpectations, v1::ROLE_ADMIN)
  HARROW_SERVE(AcceptResults, v1::ROLE_SUBMITTER)
  HARROW_SERVE(DeleteExpectations, v1::ROLE_ADMIN)
  HARROW_SERVE(SetSecret, v1::ROLE_ADMIN)
  HARROW_SERVE(ListSecrets, v1::ROLE_ADMIN)
  HARROW_SERVE(DeleteSecret, v1::ROLE_ADMIN)
  HARROW_SERVE(SetSchedule, v1::ROLE_ADMIN)
  HARROW_SERVE(ListSchedules, v1::ROLE_ADMIN)
  HARROW_SERVE(DeleteSchedule, v1::ROLE_ADMIN)
  HARROW_SERVE(SetHook, v1::ROLE_ADMIN)
  HARROW_SERVE(ListHooks, v1::ROLE_ADMIN)
  HARROW_SERVE(DeleteHook, v1::ROLE_ADMIN)
  HARROW_SERVE(ListAuditEntries, v1::ROLE_ADMIN)
  HARROW_SERVE(CreateBackup, v1::ROLE_ADMIN)
  HARROW_SERVE(CheckIntegrity, v1::ROLE_ADMIN)
  HARROW_SERVE(DeleteJob, v1::ROLE_ADMIN)

 private:
  Dispatcher& dispatcher_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAdminService(Dispatcher& dispatcher) {
  return std::make_unique<AdminService>(dispatcher);
}

}  // namespace harrow::service

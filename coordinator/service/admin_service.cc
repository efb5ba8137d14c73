#include "coordinator/farm/audit.h"
#include "coordinator/farm/backup.h"
#include "coordinator/farm/catalogue.h"
#include "coordinator/farm/expectations.h"
#include "coordinator/farm/hooks.h"
#include "coordinator/farm/integrity.h"
#include "coordinator/farm/pools.h"
#include "coordinator/farm/roster.h"
#include "coordinator/farm/schedules.h"
#include "coordinator/farm/secrets.h"
#include "coordinator/pools/pool_driver.h"
#include "coordinator/service/services.h"
#include "harrow/v1/admin.grpc.pb.h"

namespace harrow::service {
namespace {

class AdminService final : public v1::AdminService::CallbackService {
 public:
  explicit AdminService(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  HARROW_SERVE(AddAgent, v1::ROLE_ADMIN, farm::AddAgent)
  HARROW_SERVE(RemoveAgent, v1::ROLE_ADMIN, farm::RemoveAgent)
  HARROW_SERVE(DrainAgent, v1::ROLE_ADMIN, farm::DrainAgent)
  HARROW_SERVE(ResumeAgent, v1::ROLE_ADMIN, farm::ResumeAgent)
  HARROW_SERVE(LabelAgent, v1::ROLE_ADMIN, farm::LabelAgent)
  HARROW_SERVE(QuarantineDevice, v1::ROLE_ADMIN, farm::QuarantineDevice)
  HARROW_SERVE(RestoreDevice, v1::ROLE_ADMIN, farm::RestoreDevice)
  HARROW_SERVE(SetPool, v1::ROLE_ADMIN, pools::SetPoolAndTryIt)
  HARROW_SERVE(DeletePool, v1::ROLE_ADMIN, farm::DeletePool)
  HARROW_SERVE(CreateToken, v1::ROLE_ADMIN, farm::CreateToken)
  HARROW_SERVE(ListTokens, v1::ROLE_ADMIN, farm::ListTokens)
  HARROW_SERVE(RevokeToken, v1::ROLE_ADMIN, farm::RevokeToken)
  HARROW_SERVE(PushSuite, v1::ROLE_ADMIN, farm::PushSuite)
  HARROW_SERVE(SetList, v1::ROLE_ADMIN, farm::SetList)
  HARROW_SERVE(DeleteList, v1::ROLE_ADMIN, farm::DeleteList)
  HARROW_SERVE(SetExpectations, v1::ROLE_ADMIN, farm::SetExpectations)
  HARROW_SERVE(AcceptResults, v1::ROLE_ADMIN, farm::AcceptResults)
  HARROW_SERVE(DeleteExpectations, v1::ROLE_ADMIN, farm::DeleteExpectations)
  HARROW_SERVE(SetSecret, v1::ROLE_ADMIN, farm::SetSecret)
  HARROW_SERVE(ListSecrets, v1::ROLE_ADMIN, farm::ListSecrets)
  HARROW_SERVE(DeleteSecret, v1::ROLE_ADMIN, farm::DeleteSecret)
  HARROW_SERVE(SetSchedule, v1::ROLE_ADMIN, farm::SetSchedule)
  HARROW_SERVE(ListSchedules, v1::ROLE_ADMIN, farm::ListSchedules)
  HARROW_SERVE(DeleteSchedule, v1::ROLE_ADMIN, farm::DeleteSchedule)
  HARROW_SERVE(SetHook, v1::ROLE_ADMIN, farm::SetHook)
  HARROW_SERVE(ListHooks, v1::ROLE_ADMIN, farm::ListHooks)
  HARROW_SERVE(DeleteHook, v1::ROLE_ADMIN, farm::DeleteHook)
  HARROW_SERVE(ListAuditEntries, v1::ROLE_ADMIN, farm::ListAuditEntries)
  HARROW_SERVE(CreateBackup, v1::ROLE_ADMIN, farm::CreateBackup)
  HARROW_SERVE(CheckIntegrity, v1::ROLE_ADMIN, farm::CheckIntegrity)

 private:
  Dispatcher& dispatcher_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAdminService(Dispatcher& dispatcher) {
  return std::make_unique<AdminService>(dispatcher);
}

}  // namespace harrow::service

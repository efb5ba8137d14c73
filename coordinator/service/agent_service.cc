

#include "coordinator/api/agents.h"
#include "coordinator/api/transfers.h"
#include "coordinator/service/dispatcher.h"
#include "coordinator/service/services.h"
#include "coordinator/service/work_stream.h"
#include "harrow/v1/agent.grpc.pb.h"

namespace harrow::service {
namespace {

class AgentService final : public v1::AgentService::CallbackService {
 public:
  explicit AgentService(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  HARROW_SERVE(AppendLog, v1::ROLE_AGENT)
  HARROW_SERVE(PutCases, v1::ROLE_AGENT)
  HARROW_SERVE(PutBlob, v1::ROLE_AGENT)
  HARROW_SERVE(GetBlob, v1::ROLE_AGENT)
  HARROW_SERVE(PinImage, v1::ROLE_AGENT)

  grpc::ServerUnaryReactor* Join(grpc::CallbackServerContext* context, const v1::JoinRequest* request,
                                 v1::JoinResponse* response) override {
    return dispatcher_.Answer(context,
                              [=, this] { *response = api::Join(dispatcher_.farm(), SecretOf(*context), *request); });
  }

  WorkReactor* Work(grpc::CallbackServerContext* context) override { return StartWorkStream(dispatcher_, *context); }

 private:
  Dispatcher& dispatcher_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAgentService(Dispatcher& dispatcher) {
  return std::make_unique<AgentService>(dispatcher);
}

}  // namespace harrow::service

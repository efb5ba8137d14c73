#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "coordinator/service/dispatcher.h"

// Each service is a table: for every call, the role that it takes. The function of the same name in api/ answers it.
namespace harrow::service {

std::unique_ptr<grpc::Service> MakeFarmService(Dispatcher& dispatcher);
std::unique_ptr<grpc::Service> MakeAdminService(Dispatcher& dispatcher);
std::unique_ptr<grpc::Service> MakeAgentService(Dispatcher& dispatcher);

}  // namespace harrow::service

// One row of such a table, in a class with a `dispatcher_`.
#define HARROW_SERVE(Name, role)                                                                         \
  grpc::ServerUnaryReactor* Name(grpc::CallbackServerContext* context, const v1::Name##Request* request, \
                                 v1::Name##Response* response) override {                                \
    return dispatcher_.Serve(context, role, request, response, api::Name);                               \
  }

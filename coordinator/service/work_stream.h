#pragma once

#include "coordinator/service/dispatcher.h"

namespace harrow::service {

using WorkReactor = grpc::ServerBidiReactor<v1::WorkRequest, v1::WorkResponse>;

// Joins one agent's stream to the engine. The reactor frees itself.
WorkReactor* StartWorkStream(Dispatcher& dispatcher, const grpc::CallbackServerContext& context);

}  // namespace harrow::service

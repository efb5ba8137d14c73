#include "coordinator/service/dispatcher.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/program/version.h"
#include "common/rpc/trailers.h"

namespace harrow::service {
namespace {

bool IsFullDisk(const std::exception& failure) {
  const auto* error = dynamic_cast<const std::system_error*>(&failure);
  return error != nullptr && (error->code().value() == ENOSPC || error->code().value() == EDQUOT);
}

}  // namespace

struct Dispatcher::Workers {
  // They mostly wait, for a commit or a disk, so there are more of them than cores.
  boost::asio::thread_pool pool{16};
};

Dispatcher::Dispatcher(api::Farm& farm, std::shared_future<auth::Identity> identity, auth::RateLimit& rate_limit)
    : farm_(farm), identity_(std::move(identity)), rate_limit_(rate_limit), workers_(std::make_unique<Workers>()) {}

Dispatcher::~Dispatcher() { workers_->pool.join(); }

grpc::ServerUnaryReactor* Dispatcher::Answer(grpc::CallbackServerContext* context, std::function<void()> work) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  if (const grpc::Status admission = Admit(*context); admission.ok()) {
    Post([reactor, work = std::move(work)] { reactor->Finish(StatusOf(work)); });
  } else {
    reactor->Finish(admission);
  }
  return reactor;
}

grpc::Status Dispatcher::Admit(grpc::CallbackServerContext& context) {
  context.AddTrailingMetadata(kVersionTrailer, kVersion);
  grpc::Status admission = StatusOf([&] { rate_limit_.Admit(SecretOf(context), SteadyNow()); });
  if (!admission.ok()) {
    const absl::Duration pause = absl::Ceil(rate_limit_.Interval(), absl::Milliseconds(1));
    context.AddTrailingMetadata(kRetryAfterTrailer, std::to_string(absl::ToInt64Milliseconds(pause)));
  }
  return admission;
}

void Dispatcher::Post(std::function<void()> work) { boost::asio::post(workers_->pool, std::move(work)); }

std::string SecretOf(const grpc::CallbackServerContext& context) {
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return "";
  return auth::SecretIn({header->second.data(), header->second.size()});
}

grpc::Status StatusOf(const Error& error) {
  // The message travels in a header, percent-encoded, and clients drop headers over 8 KiB.
  return {static_cast<grpc::StatusCode>(error.code()), Shortened(error.what(), 2000)};
}

grpc::Status StatusOf(const std::function<void()>& work) {
  try {
    work();
    return grpc::Status::OK;
  } catch (const Error& error) {
    return StatusOf(error);
  } catch (const std::exception& failure) {
    if (IsFullDisk(failure)) {
      return {grpc::StatusCode::RESOURCE_EXHAUSTED, "the coordinator's disk is full; free some space there"};
    }
    log::Error("{}", failure.what());
    return StatusOf(Error(absl::StatusCode::kInternal, fmt::format("the coordinator failed: {}", failure.what())));
  }
}

}  // namespace harrow::service

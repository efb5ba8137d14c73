#include "coordinator/service/dispatcher.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "common/log.h"
#include "common/text.h"

namespace harrow::service {

struct Dispatcher::Workers {
  // They mostly wait, for a commit or a disk, so there are more of them than cores.
  boost::asio::thread_pool pool{16};
};

Dispatcher::Dispatcher(farm::Farm& farm, std::shared_future<farm::Identity> identity)
    : farm_(farm), identity_(std::move(identity)), workers_(std::make_unique<Workers>()) {}

Dispatcher::~Dispatcher() { workers_->pool.join(); }

grpc::ServerUnaryReactor* Dispatcher::Answer(grpc::CallbackServerContext* context, std::function<void()> work) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  Post([reactor, work = std::move(work)] { reactor->Finish(StatusOf(work)); });
  return reactor;
}

void Dispatcher::Post(std::function<void()> work) { boost::asio::post(workers_->pool, std::move(work)); }

farm::Call Dispatcher::Authorize(const grpc::CallbackServerContext& context, v1::Role role) {
  return {.farm = farm_, .identity = identity_.get(), .caller = farm::Authorize(farm_, SecretOf(context), role)};
}

std::string SecretOf(const grpc::CallbackServerContext& context) {
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return "";
  const std::string_view value = Trimmed({header->second.data(), header->second.size()});
  return std::string(value.substr(value.find_last_of(" ~") + 1));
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
    log::Error("{}", failure.what());
    return StatusOf(Error(absl::StatusCode::kInternal, fmt::format("the coordinator failed: {}", failure.what())));
  }
}

}  // namespace harrow::service

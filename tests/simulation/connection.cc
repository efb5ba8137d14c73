#include "tests/simulation/connection.h"

#include <algorithm>
#include <type_traits>

#include "common/model/words.h"

namespace harrow::simulation {
namespace {

std::string Gist(const v1::WorkRequest& request) {
  if (request.has_report()) {
    const v1::Report& report = request.report();
    return fmt::format("report {}: {}, {}", report.attempt_id(), Word(report.outcome()), report.message());
  }
  if (!request.has_hello()) return request.ShortDebugString();
  std::string gist = "hello from instance " + request.hello().instance();
  for (const auto& held : request.hello().held()) gist += ", holding " + held.attempt_id();
  return gist;
}

std::string Gist(const v1::WorkResponse& response) {
  if (response.has_welcome()) return "welcome";
  if (!response.has_assignment()) return response.ShortDebugString();
  const v1::Assignment& a = response.assignment();
  return fmt::format("assignment {} for {}: job {}, {} {}", a.attempt_id(), a.device_ids(0), a.job_id(), Word(a.kind()),
                     a.model());
}

}  // namespace

Connection::Connection(World& world, const Weather& weather, const Route& route, End<v1::WorkRequest> coordinator,
                       End<v1::WorkResponse> agent)
    : world_(world),
      weather_(weather),
      route_(route),
      name_(world.NewId()),
      up_{.end = std::move(coordinator), .blocked_until = route.up_blocked_until},
      down_{.end = std::move(agent), .blocked_until = route.down_blocked_until} {}

template <typename Message>
absl::Time Connection::NextArrival(Lane<Message>& lane) {
  const absl::Duration delay = world_.UpTo(world_.Mishap(weather_.delays) ? absl::Seconds(4) : absl::Milliseconds(20));
  return lane.last_arrival = std::max(lane.last_arrival, std::max(world_.now(), lane.blocked_until) + delay);
}

template <typename Message>
void Connection::Carry(Lane<Message>& lane, const Message& message, bool may_duplicate) {
  if (lane.is_sealed) return;
  const auto arrive = [self = shared_from_this(), &lane, message] {
    if (lane.has_ended) return;
    if (self->world_.is_traced()) {
      self->world_.Trace(self->agent(), "{} stream {}: {}", std::is_same_v<Message, v1::WorkRequest> ? "->" : "<-",
                         self->name_, Gist(message));
    }
    lane.end.on_message(self, message);
  };
  world_.At(NextArrival(lane), arrive);
  if (may_duplicate && world_.Mishap(weather_.duplicates)) {
    world_.Note(agent(), "a message is duplicated");
    world_.At(NextArrival(lane), arrive);
  }
}

// Nothing more enters the lane, and what has not arrived when its end notices is lost.
template <typename Message>
void Connection::Seal(Lane<Message>& lane, absl::Time noticed, const Error& reason) {
  if (std::exchange(lane.is_sealed, true)) return;
  world_.At(noticed, [self = shared_from_this(), &lane, reason] {
    lane.has_ended = true;
    lane.end.on_end(self, reason);
  });
}

// The service refuses a second Hello before the farm sees it.
void Connection::Request(const v1::WorkRequest& request) { Carry(up_, request, !request.has_hello()); }

void Connection::Send(std::vector<v1::WorkResponse> messages) {
  for (const v1::WorkResponse& message : messages) Carry(down_, message, true);
}

void Connection::Close(const Error& reason) {
  was_closed_ = true;
  Seal(down_, NextArrival(down_), reason);
  Seal(up_, world_.now() + world_.UpTo(absl::Milliseconds(20)), reason);
}

void Connection::Break() {
  const auto seal = [this](auto& lane) {
    const absl::Duration oblivion = world_.Mishap(20) ? 2 * kLeaseTimeout : absl::Milliseconds(30);
    Seal(lane, world_.Chance(50) ? NextArrival(lane) : world_.now() + world_.UpTo(oblivion),
         Unavailable("the connection broke"));
  };
  seal(up_);
  seal(down_);
}

}  // namespace harrow::simulation

// Plays many agents, each on a TLS connection of its own, that run nothing and report a pass when told to.
//
//   HARROW_JOIN_TOKEN=POOL_TOKEN harrow-load AGENTS DEVICES
//
// It prints `online` once all are. Then each line `COUNT PER_SECOND` on standard input makes it report on so many
// attempts, oldest first, and print `stored` when the coordinator has acknowledged them all. A second run with the same
// token is the same agents again.

#include <absl/time/clock.h>

#include <condition_variable>
#include <deque>
#include <iostream>
#include <mutex>

#include "common/base/digest.h"
#include "common/base/process.h"
#include "common/base/times.h"
#include "common/program/version.h"
#include "common/rpc/connection.h"
#include "harrow/v1/agent.grpc.pb.h"

namespace harrow::bench {
namespace {

class PlayedAgent;

// What the agents have heard.
struct Inbox {
  template <typename Change>
  void Update(const Change& change) {
    const std::lock_guard lock(mutex);
    change();
    changed.notify_one();
  }

  template <typename Condition>
  std::unique_lock<std::mutex> Await(const Condition& condition) {
    std::unique_lock lock(mutex);
    changed.wait(lock, condition);
    return lock;
  }

  std::mutex mutex;
  std::condition_variable changed;
  int welcomes = 0;
  int64_t acknowledgements = 0;
  std::deque<std::pair<PlayedAgent*, std::string>> attempts;
};

class PlayedAgent final : public grpc::ClientBidiReactor<v1::WorkRequest, v1::WorkResponse> {
 public:
  PlayedAgent(const Token& credential, int devices, Inbox& inbox) : stub_(Connect(credential)), inbox_(inbox) {
    v1::WorkRequest request;
    v1::Hello& hello = *request.mutable_hello();
    hello.set_protocol(kAgentProtocol);
    hello.set_instance("load");
    for (int card = 0; card < devices; ++card) {
      v1::Device& device = *hello.add_devices();
      device.set_id(fmt::format("card{}", card));
      device.set_card(card);
      device.set_vendor("amd");
      device.set_arch("gfx942");
      device.set_name("AMD Instinct MI300X");
      device.set_driver_version("6.10.5");
    }
    stub_.async()->Work(&context_, this);
    Send(std::move(request));
    StartRead(&response_);
    StartCall();
  }

  void ReportPass(const std::string& attempt, int64_t serial) {
    v1::WorkRequest request;
    v1::Report& report = *request.mutable_report();
    report.set_attempt_id(attempt);
    report.set_outcome(v1::OUTCOME_PASS);
    report.set_seconds(static_cast<double>(1 + serial % 600));
    v1::Case& row = *report.add_cases();
    row.set_outcome(v1::OUTCOME_PASS);
    row.set_status("pass");
    (*row.mutable_metrics())["abs_latency"] = 116.25;
    (*row.mutable_metrics())["speedup"] = 1.018;
    Send(std::move(request));
  }

 private:
  void Send(v1::WorkRequest request) {
    const std::lock_guard lock(mutex_);
    outbox_.push_back(std::move(request));
    if (outbox_.size() == 1) StartWrite(&outbox_.front());
  }

  void OnWriteDone(bool ok) override {
    const std::lock_guard lock(mutex_);
    outbox_.pop_front();
    if (ok && !outbox_.empty()) StartWrite(&outbox_.front());
  }

  void OnReadDone(bool ok) override {
    if (!ok) {
      std::cerr << "harrow-load: the coordinator ended a stream\n";
      std::_Exit(1);
    }
    inbox_.Update([&] {
      if (response_.has_welcome()) ++inbox_.welcomes;
      if (response_.has_acknowledgement()) ++inbox_.acknowledgements;
      if (response_.has_assignment()) inbox_.attempts.emplace_back(this, response_.assignment().attempt_id());
    });
    StartRead(&response_);
  }

  v1::AgentService::Stub stub_;
  Inbox& inbox_;
  grpc::ClientContext context_;
  v1::WorkResponse response_;
  std::mutex mutex_;
  std::deque<v1::WorkRequest> outbox_;  // Guarded by mutex_. The first is being written.
};

void Report(Inbox& inbox, int64_t first, int64_t count, double per_second) {
  const absl::Time start = SteadyNow();
  for (int64_t sent = 0; sent < count; ++sent) {
    absl::SleepFor(start + absl::Seconds(static_cast<double>(sent) / per_second) - SteadyNow());
    auto lock = inbox.Await([&] { return !inbox.attempts.empty(); });
    const auto [agent, attempt] = std::move(inbox.attempts.front());
    inbox.attempts.pop_front();
    lock.unlock();
    agent->ReportPass(attempt, first + sent);
  }
  inbox.Await([&] { return inbox.acknowledgements == first + count; });
}

[[noreturn]] void Play(int agent_count, int devices) {
  const Token pool = Token::Parse(Variable("HARROW_JOIN_TOKEN"), "HARROW_JOIN_TOKEN");
  v1::AgentService::Stub joining(Connect(pool));
  std::vector<Token> credentials(agent_count, pool);
  for (int number = 0; Token & credential : credentials) {
    v1::JoinRequest join;
    join.set_secret(credential.secret = Digest(pool.secret + std::to_string(number++)));
    Call(joining, &v1::AgentService::Stub::Join, join);
  }
  Inbox inbox;
  std::deque<PlayedAgent> agents;
  for (const Token& credential : credentials) agents.emplace_back(credential, devices, inbox);
  inbox.Await([&] { return inbox.welcomes == agent_count; });
  std::cout << "online\n" << std::flush;

  double per_second = 0;
  for (int64_t reported = 0, count = 0; std::cin >> count >> per_second; reported += count) {
    Report(inbox, reported, count, per_second);
    std::cout << "stored\n" << std::flush;
  }
  // With the streams still open.
  std::_Exit(0);
}

}  // namespace
}  // namespace harrow::bench

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: HARROW_JOIN_TOKEN=POOL_TOKEN harrow-load AGENTS DEVICES");
  harrow::SetUpGrpc();
  harrow::RaiseOpenFileLimit();
  harrow::bench::Play(std::stoi(argv[1]), std::stoi(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

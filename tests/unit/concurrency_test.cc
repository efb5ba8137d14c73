// The two classes that any thread may call, called from many at once. The `thread` preset runs this under TSan.

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "agent/storage/host_cache.h"
#include "common/base/random.h"
#include "common/program/version.h"
#include "coordinator/api/jobs.h"
#include "coordinator/store/access/tokens.h"
#include "coordinator/store/agents.h"
#include "tests/fuzz/stand_ins.h"
#include "tests/unit/catch.h"

namespace harrow {
namespace {

// Catch2's assertions are for one thread, so the others hand back what they saw, or what they threw.
template <typename Work>
auto OnThreads(int count, const Work& work) {
  std::vector<std::future<decltype(work(0))>> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.push_back(std::async(std::launch::async, work, i));
  return threads;
}

class Mailbox : public engine::AgentLink {
 public:
  void Send(std::vector<v1::WorkResponse> messages) override {
    const std::lock_guard lock(mutex_);
    for (const v1::WorkResponse& message : messages) {
      if (message.has_assignment()) assignments_.push_back(message.assignment());
    }
    changed_.notify_all();
  }

  void Close(const Error& /*reason*/) override {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

  // Nothing once the stream is closed.
  std::optional<v1::Assignment> Take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || !assignments_.empty(); });
    if (assignments_.empty()) return std::nullopt;
    v1::Assignment next = std::move(assignments_.front());
    assignments_.pop_front();
    return next;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<v1::Assignment> assignments_;
  bool is_closed_ = false;
};

// Passes every task, and says so twice. Returns how many it was given.
int PlayAgent(api::Farm& farm, const std::string& name) {
  const std::string secret = RandomHex(kSecretDigits);
  farm.engine.Write([&](engine::Transaction& tx) {
    store::AddAgent(tx.db, name, tx.now);
    store::AddToken(tx.db, secret, {.name = name, .role = v1::ROLE_AGENT});
  });
  const auto mailbox = std::make_shared<Mailbox>();
  v1::WorkRequest request;
  request.mutable_hello()->set_protocol(kAgentProtocol);
  request.mutable_hello()->set_instance(name);
  v1::Device& device = *request.mutable_hello()->add_devices();
  device.set_id("cpu0");
  device.set_vendor("cpu");
  device.set_arch("x86_64");
  farm.engine.Receive(name, secret, mailbox, request);
  int tasks = 0;
  for (; const std::optional<v1::Assignment> assignment = mailbox->Take(); ++tasks) {
    v1::Report& report = *request.mutable_report();
    report.Clear();
    report.set_attempt_id(assignment->attempt_id());
    report.set_outcome(v1::OUTCOME_PASS);
    report.add_cases()->set_outcome(v1::OUTCOME_PASS);
    farm.engine.Receive(name, secret, mailbox, request);
    farm.engine.Receive(name, secret, mailbox, request);
  }
  farm.engine.StreamEnded(name, mailbox);
  return tasks;
}

// Submits a job of five tasks, and reads it without pause until it is told that the job has ended.
v1::State PlayUser(api::Farm& farm, const std::string& secret) {
  const auth::Identity identity;
  v1::SubmitJobRequest request;
  request.set_job_file("runs: [{suite: ./s, runner: {vendor: cpu}}]");
  request.set_queue_anyway(true);
  auto& file = *(*request.mutable_folders())["./s"].add_files();
  file.set_path("suite.yaml");
  file.set_content("{name: s, command: [run], lists: {all: [a, b, c, d, e]}}");
  const api::Call call(farm, identity, secret, v1::ROLE_ADMIN, request);
  const auto job = static_cast<JobId>(api::SubmitJob(call, request).job().id());
  const auto has_ended = std::make_shared<std::atomic<bool>>(false);
  engine::JobWait wait = {.job = job, .timeout = absl::Minutes(2), .secret = secret};
  wait.has_left = [] { return false; };
  wait.wake = [has_ended] { *has_ended = true; };
  farm.engine.AwaitJob(std::move(wait));
  v1::GetJobRequest question;
  question.set_job(std::to_string(job));
  while (!*has_ended) api::GetJob(call, question);
  return api::GetJob(call, question).job().state();
}

TEST_CASE("a farm that many threads call runs each task once") {
  constexpr int kUsers = 6;
  const fuzz::Scratch data;
  api::Farm farm(data.path(), {});
  const std::string secret = RandomHex(kSecretDigits);
  farm.engine.Write(
      [&](engine::Transaction& tx) { store::AddToken(tx.db, secret, {.name = "admin", .role = v1::ROLE_ADMIN}); });

  auto agents = OnThreads(3, [&](int i) { return PlayAgent(farm, fmt::format("agent{}", i)); });
  auto users = OnThreads(kUsers, [&](int /*i*/) { return PlayUser(farm, secret); });
  for (const auto& user : users) user.wait();
  farm.Stop();

  for (auto& user : users) CHECK(user.get() == v1::STATE_PASSED);
  int tasks = 0;
  for (auto& agent : agents) tasks += agent.get();
  CHECK(tasks == kUsers * 5);
}

TEST_CASE("a write that races with Stop is either stored or refused") {
  const fuzz::Scratch data;
  api::Farm farm(data.path(), {});
  std::atomic<size_t> acknowledged = 0;
  auto writers = OnThreads(4, [&](int i) {
    return RefusalOf([&] {
      for (int n = 0; true; ++n) {
        farm.engine.Write(
            [&](engine::Transaction& tx) { store::AddAgent(tx.db, fmt::format("a{}-{}", i, n), tx.now); });
        if (++acknowledged == 40) farm.Stop();
      }
    });
  });
  for (auto& writer : writers) CHECK(writer.get() == "the coordinator is shutting down");
  CHECK(farm.data.Read([](store::Database& db) { return store::Agents(db).size(); }) == acknowledged);
}

TEST_CASE("a host cache makes a folder once for all who ask") {
  const fuzz::Scratch directory;
  agent::HostCache cache(directory.path(), 1000);
  const StopFlag stop;
  std::atomic<int> made = 0;
  auto threads = OnThreads(
      8, [&](int job) { return cache.FindOrMake("env", job, stop, [&](const fs::path&) { return ++made > 0; }); });
  for (auto& thread : threads) CHECK(thread.get() != nullptr);
  CHECK(made == 1);
}

TEST_CASE("a host cache that is always over its limit never evicts a folder that is pinned") {
  constexpr int kRounds = 20;
  const fuzz::Scratch directory;
  agent::HostCache cache(directory.path(), 1);
  const StopFlag stop;
  auto threads = OnThreads(4, [&](int job) {
    int intact = 0;
    for (int round = 0; round < kRounds; ++round) {
      const std::string name = fmt::format("env{}", (job + round) % 6);
      const auto pin = cache.FindOrMake(name, job, stop, [&](const fs::path& folder) {
        ReplaceFile(folder / "name", name, Survives::kProcessCrash);
        return true;
      });
      cache.SetActiveJobs({});
      if (pin && cache.Find(name, job) == pin && ReadFile(*pin / "name") == name) ++intact;
    }
    return intact;
  });
  for (auto& thread : threads) CHECK(thread.get() == kRounds);
}

}  // namespace
}  // namespace harrow

#include "common/supervision/keeper_tree.h"

#include <absl/strings/numbers.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <map>
#include <vector>

#include "common/supervision/signal_block.h"

namespace harrow {
namespace {

// The keeper waits for one byte, and then sends a Launch::Result and this.
struct LeaderEnd {
  int wait_status = 0;
  bool was_last = false;
};

template <typename Message>
void SendMessage(int channel, const Message& message) {
  send(channel, &message, sizeof(message), MSG_NOSIGNAL);
}

template <typename Message>
bool ReceiveMessage(int channel, Message& message) {
  return TEMP_FAILURE_RETRY(recv(channel, &message, sizeof(message), 0)) == sizeof(message);
}

// Returns whether no child is left.
bool ReapZombies() {
  pid_t reaped = 1;
  while (reaped > 0) reaped = waitpid(-1, nullptr, WNOHANG);
  return reaped < 0;
}

// The whole life of the keeper, with every signal blocked. Other threads held locks at the fork, so it must not
// allocate.
[[noreturn]] void RunKeeper(const Launch& launch, int channel) {
  launch.CloseDescriptorsExcept(channel);
  setsid();
  prctl(PR_SET_NAME, "harrow-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (char go = 0; !ReceiveMessage(channel, go)) _exit(0);
  const Launch::Result leader = launch.Start(-1);
  dup2(channel, 0);
  closefrom(1);
  SendMessage(0, leader);
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, 0)) > 0;) {
    if (ended == leader.pid) SendMessage(0, LeaderEnd{.wait_status = status, .was_last = ReapZombies()});
  }
  _exit(0);
}

std::vector<pid_t> AllProcesses() {
  std::vector<pid_t> processes;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    if (pid_t pid = 0; absl::SimpleAtoi(entry.path().filename().string(), &pid)) processes.push_back(pid);
  }
  return processes;
}

std::set<pid_t> DescendantsOf(pid_t ancestor) {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const pid_t pid : AllProcesses()) children[ParentOf(pid)].push_back(pid);
  std::set<pid_t> descendants;
  for (std::vector<pid_t> parents = {ancestor}; !parents.empty();) {
    const pid_t parent = parents.back();
    parents.pop_back();
    for (const pid_t child : children[parent]) {
      if (descendants.insert(child).second) parents.push_back(child);
    }
  }
  return descendants;
}

std::set<pid_t> LivingInSession(pid_t session) {
  std::set<pid_t> members;
  for (const pid_t pid : AllProcesses()) {
    if (getsid(pid) != session) continue;
    if (const File process = OpenProcess(pid); process && !HasEnded(process)) members.insert(pid);
  }
  return members;
}

}  // namespace

KeeperTree::KeeperTree(const ProcessIdentity& keeper) : keeper_id_(keeper.pid), keeper_(OpenProcess(keeper.pid)) {
  if (!keeper.Exists()) keeper_ = File();
}

KeeperTree::~KeeperTree() {
  if (channel_) waitpid(keeper_id_, nullptr, is_keeper_leaving_ ? 0 : WNOHANG);
}

void KeeperTree::Start(const Launch& launch, uint64_t /*memory_limit_bytes*/, const Recorder& record) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) ThrowErrno("create", "a socket");
  File near_end(ends[0]);
  {
    const File far_end(ends[1]);
    const SignalBlock block;
    // Unlike fork(2), this runs no library's handlers.
    keeper_id_ = _Fork();
    if (keeper_id_ < 0) ThrowErrno("start", "a process");
    if (keeper_id_ == 0) {
      close(near_end.descriptor());
      RunKeeper(launch, far_end.descriptor());
    }
  }
  channel_ = std::move(near_end);
  try {
    keeper_ = OpenProcess(keeper_id_);
    if (!keeper_) ThrowErrno("watch", "the new process");
    record(ProcessIdentity::Of(keeper_id_).ToString());
    SendMessage(channel_.descriptor(), 'g');
    Launch::Result leader;
    if (!ReceiveMessage(channel_.descriptor(), leader)) leader = {.error = ECHILD};
    session_ = launch.Check(leader);
  } catch (...) {
    kill(keeper_id_, SIGKILL);
    is_keeper_leaving_ = true;
    throw;
  }
}

int KeeperTree::WaitStatus() {
  LeaderEnd end;
  if (!ReceiveMessage(channel_.descriptor(), end)) {
    was_keeper_killed_ = true;
    return W_EXITCODE(0, SIGKILL);
  }
  is_keeper_leaving_ = end.was_last;
  return end.wait_status;
}

std::set<pid_t> KeeperTree::Members() const {
  if (was_keeper_killed_) return LivingInSession(session_);
  std::set<pid_t> members = HasKeeper() ? DescendantsOf(keeper_id_) : std::set<pid_t>();
  // If it ended meanwhile, its id may be another's.
  if (!HasKeeper()) members.clear();
  return members;
}

bool KeeperTree::IsEmpty() const {
  if (was_keeper_killed_) return Members().empty();
  return is_keeper_leaving_ || !HasKeeper();
}

void KeeperTree::KillOnce() const {
  Signal(SIGKILL);
  // A keeper that was stopped would reap nothing.
  SignalProcess(keeper_, SIGCONT);
}

}  // namespace harrow

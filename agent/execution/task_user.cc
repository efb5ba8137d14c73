#include "agent/execution/task_user.h"

#include <unistd.h>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::agent {
namespace {

// Asks test(1) as that user, since modes alone say nothing of access lists or of the folders above.
bool TestAs(const Account& account, const std::string& test, const fs::path& path) {
  return Launch({.arguments = {"test", test, path}, .output = STDERR_FILENO, .errors = STDERR_FILENO},
                {.account = &account})
      .Succeeds();
}

}  // namespace

Account FindTaskUser(const std::string& name) {
  Account account = Account::Named(name);
  if (account.user == 0) {
    throw InvalidInput("--task-user {} can read anything; name a user other than root", Quoted(name));
  }
  if (geteuid() != 0) throw InvalidInput("only root can run tasks as another user; start the agent as root");
  return account;
}

void AdmitTaskUser(const Account& account, const fs::path& data, const fs::path& cache) {
  fs::permissions(data, fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
  if (!TestAs(account, "-x", data)) {
    throw InvalidInput("user {} cannot reach {}; let it pass the folders above (chmod o+x), or choose another --data",
                       account.name, data.string());
  }
  if (TestAs(account, "-w", data) || TestAs(account, "-O", data) || TestAs(account, "-r", data / "credential")) {
    throw InvalidInput("user {} could take the agent's credential; run chown -R root {} and chmod -R go-rw on it",
                       account.name, data.string());
  }
  if (!TestAs(account, "-w", cache)) {
    throw InvalidInput("user {} cannot write to the cache {}; give it to that user with chown", account.name,
                       cache.string());
  }
}

void GiveFolder(const fs::path& folder, const Account& account) {
  if (lchown(folder.c_str(), account.user, account.group) != 0) ThrowErrno("hand over", folder);
}

}  // namespace harrow::agent

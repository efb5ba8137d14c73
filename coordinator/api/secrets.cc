#include "coordinator/api/secrets.h"

#include "common/base/names.h"
#include "common/base/times.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/store/access/secrets.h"

namespace harrow::api {
namespace {

// Shorter values would be masked all over a log, and the gaps would spell them out.
constexpr size_t kMinSecretBytes = 4;
constexpr size_t kMaxSecretBytes = size_t{64} << 10;

}  // namespace

v1::SetSecretResponse SetSecret(const Call& call, const v1::SetSecretRequest& request) {
  CheckSecretName(request.name());
  const std::string& value = request.value();
  if (value.size() < kMinSecretBytes || value.size() > kMaxSecretBytes || value.find('\0') != std::string::npos) {
    throw InvalidInput("a secret is {} to {} bytes, without NUL, and this one has {}; pipe its value to standard input",
                       kMinSecretBytes, kMaxSecretBytes, value.size());
  }
  call.Write([&](engine::Transaction& tx) { store::SetSecret(tx.db, request.name(), value, tx.now); });
  return {};
}

v1::ListSecretsResponse ListSecrets(const Call& call, const v1::ListSecretsRequest& /*request*/) {
  v1::ListSecretsResponse response;
  for (const auto& [name, set_at] : call.data.Read(store::SecretNames)) {
    auto& secret = *response.add_secrets();
    secret.set_name(name);
    *secret.mutable_set_at() = ToProto(set_at);
  }
  return response;
}

v1::DeleteSecretResponse DeleteSecret(const Call& call, const v1::DeleteSecretRequest& request) {
  call.Write([&](engine::Transaction& tx) {
    const auto secrets = store::SecretNames(tx.db);
    if (!secrets.contains(request.name())) throw NotFound("{}", UnknownName("secret", request.name(), KeysOf(secrets)));
    store::DeleteSecret(tx.db, request.name());
  });
  return {};
}

}  // namespace harrow::api

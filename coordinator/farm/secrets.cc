#include "coordinator/farm/secrets.h"

#include "common/base/names.h"
#include "common/base/times.h"
#include "coordinator/farm/live.h"
#include "coordinator/store/secrets.h"

namespace harrow::farm {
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
  call.farm.Write([&](Live& live) { store::SetSecret(live.db, request.name(), value, live.now); });
  return {};
}

v1::ListSecretsResponse ListSecrets(const Call& call, const v1::ListSecretsRequest& /*request*/) {
  v1::ListSecretsResponse response;
  for (const auto& [name, set_at] : call.farm.Read(store::SecretNames)) {
    auto& secret = *response.add_secrets();
    secret.set_name(name);
    *secret.mutable_set_at() = ToProto(set_at);
  }
  return response;
}

v1::DeleteSecretResponse DeleteSecret(const Call& call, const v1::DeleteSecretRequest& request) {
  call.farm.Write([&](Live& live) {
    const auto secrets = store::SecretNames(live.db);
    if (!secrets.contains(request.name())) throw NotFound("{}", UnknownName("secret", request.name(), KeysOf(secrets)));
    store::DeleteSecret(live.db, request.name());
  });
  return {};
}

}  // namespace harrow::farm

#pragma once

#include "coordinator/farm/access.h"

// The calls about secrets. None gives a value back.
namespace harrow::farm {

v1::SetSecretResponse SetSecret(const Call& call, const v1::SetSecretRequest& request);
v1::ListSecretsResponse ListSecrets(const Call& call, const v1::ListSecretsRequest& request);
v1::DeleteSecretResponse DeleteSecret(const Call& call, const v1::DeleteSecretRequest& request);

}  // namespace harrow::farm

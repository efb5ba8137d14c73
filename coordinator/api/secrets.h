#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/admin.pb.h"

// The calls about secrets. None gives a value back.
namespace harrow::api {

v1::SetSecretResponse SetSecret(const Call& call, const v1::SetSecretRequest& request);
v1::ListSecretsResponse ListSecrets(const Call& call, const v1::ListSecretsRequest& request);
v1::DeleteSecretResponse DeleteSecret(const Call& call, const v1::DeleteSecretRequest& request);

}  // namespace harrow::api

#include "coordinator/service/authority.h"

#include <absl/strings/escaping.h>
#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "common/base/error.h"
#include "common/rpc/token.h"

namespace harrow::service {
namespace {

struct Free {
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(BIGNUM* number) const { BN_free(number); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

struct KeyPair {
  Owned<EVP_PKEY> key;
  Owned<X509> certificate;
};

void Ensure(bool succeeded) {
  if (!succeeded) {
    throw std::runtime_error(fmt::format("cannot make a certificate: {}", ERR_error_string(ERR_get_error(), nullptr)));
  }
}

using Extensions = std::initializer_list<std::pair<int, std::string>>;

// Self-signed if there is no issuer.
KeyPair Issue(const char* name, const KeyPair* issuer, Extensions extensions) {
  // Tokens carry the authority, so it must outlive them all. Hosts' clocks may run behind.
  constexpr int kDaysValid = 365 * 50;
  constexpr int kDaysBack = 7;
  KeyPair pair = {.key = Owned<EVP_PKEY>(EVP_EC_gen("P-256")), .certificate = Owned<X509>(X509_new())};
  X509* certificate = pair.certificate.get();
  const Owned<BIGNUM> serial(BN_new());
  Ensure(pair.key && certificate != nullptr && serial &&
         BN_rand(serial.get(), 63, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1);
  const KeyPair& signer = issuer == nullptr ? pair : *issuer;

  X509_set_version(certificate, X509_VERSION_3);
  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate));
  X509_time_adj_ex(X509_getm_notBefore(certificate), -kDaysBack, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(certificate), kDaysValid, 0, nullptr);
  X509_set_pubkey(certificate, pair.key.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));

  X509V3_CTX context;
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    Ensure(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  Ensure(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0);
  return pair;
}

template <typename Write>
std::string Encoded(const Write& write) {
  const Owned<BIO> bio(BIO_new(BIO_s_mem()));
  Ensure(bio && write(bio.get()) == 1);
  char* data = nullptr;
  const auto size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<size_t>(size)};
}

std::string KeyPem(const KeyPair& pair) {
  return Encoded(
      [&](BIO* bio) { return PEM_write_bio_PrivateKey(bio, pair.key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

std::string CertificatePem(const KeyPair& pair) {
  return Encoded([&](BIO* bio) { return PEM_write_bio_X509(bio, pair.certificate.get()); });
}

KeyPair LoadOrMakeAuthority(const fs::path& path) {
  const std::optional<std::string> pem = ReadFileIfExists(path);
  if (!pem) {
    KeyPair made = Issue("Harrow", nullptr,
                         {{NID_basic_constraints, "critical,CA:TRUE"},
                          {NID_key_usage, "critical,keyCertSign"},
                          {NID_subject_key_identifier, "hash"}});
    ReplaceFile(path, KeyPem(made) + CertificatePem(made));
    return made;
  }
  const Owned<BIO> bio(BIO_new_mem_buf(pem->data(), static_cast<int>(pem->size())));
  KeyPair loaded = {.key = Owned<EVP_PKEY>(PEM_read_bio_PrivateKey(bio.get(), nullptr, nullptr, nullptr)),
                    .certificate = Owned<X509>(PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr))};
  if (!loaded.key || !loaded.certificate) {
    throw DataLoss("{} is damaged; restore it, or delete it and issue every token again", path.string());
  }
  return loaded;
}

std::string AlternativeName(const std::string& host) {
  in6_addr parsed = {};
  const bool is_ip = inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
  return (is_ip ? "IP:" : "DNS:") + host;
}

}  // namespace

ServerCredentials IssueServerCredentials(const fs::path& authority_file, const std::string& host) {
  const KeyPair authority = LoadOrMakeAuthority(authority_file);
  const KeyPair server = Issue(kCertificateName, &authority,
                               {{NID_basic_constraints, "critical,CA:FALSE"},
                                {NID_ext_key_usage, "serverAuth"},
                                {NID_authority_key_identifier, "keyid"},
                                {NID_subject_alt_name, fmt::format("DNS:{},DNS:localhost,IP:127.0.0.1,IP:::1,{}",
                                                                   kCertificateName, AlternativeName(host))}});
  return {.authority =
              absl::Base64Escape(Encoded([&](BIO* bio) { return i2d_X509_bio(bio, authority.certificate.get()); })),
          .certificate_pem = CertificatePem(server),
          .key_pem = KeyPem(server)};
}

}  // namespace harrow::service

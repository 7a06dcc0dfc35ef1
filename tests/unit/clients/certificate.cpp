#include "tests/unit/clients/certificate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>

#include "engine/base/digest.hpp"

namespace rackform::testing {

Certificate::Certificate(const std::string& alternativeName)
    : key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free),
      x509(X509_new(), X509_free) {
  X509* draft = x509.get();
  const std::string commonName = randomHex(8);
  X509_set_version(draft, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(draft), -3600);
  X509_gmtime_adj(X509_getm_notAfter(draft), 3600);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(draft), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(commonName.c_str()), -1, -1, 0);
  X509_set_issuer_name(draft, X509_get_subject_name(draft));
  X509_set_pubkey(draft, key.get());
  X509_EXTENSION* names =
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, alternativeName.c_str());
  X509_add_ext(draft, names, -1);
  X509_EXTENSION_free(names);
  X509_sign(draft, key.get(), EVP_sha256());
}

std::string Certificate::pem() const {
  const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(memory.get(), x509.get());
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

std::string Certificate::fingerprint() const {
  std::array<unsigned char, 32> digest{};
  X509_digest(x509.get(), EVP_sha256(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace rackform::testing

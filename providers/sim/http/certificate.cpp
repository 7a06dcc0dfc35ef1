#include "providers/sim/http/certificate.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

using OwnedBio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using OwnedKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using OwnedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;

void requireOpenSsl(bool succeeded) {
  if (!succeeded) throw Error("cannot make the simulator's certificate");
}

template <class Write>
void writePem(const std::filesystem::path& file, unsigned mode, const Write& write) {
  const OwnedBio memory(BIO_new(BIO_s_mem()), BIO_free);
  requireOpenSsl(memory && write(memory.get()) == 1);
  char* text = nullptr;
  const auto size = BIO_get_mem_data(memory.get(), &text);
  replaceFile(file, {text, static_cast<std::size_t>(size)}, mode);
}

void addExtension(X509* certificate, int kind, const std::string& value) {
  X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str());
  const bool added = extension != nullptr && X509_add_ext(certificate, extension, -1) == 1;
  X509_EXTENSION_free(extension);
  requireOpenSsl(added);
}

}  // namespace

void ensureCertificate(const CertificateFiles& files, const std::set<std::string>& addresses) {
  if (std::filesystem::exists(files.certificate) && std::filesystem::exists(files.key)) return;
  const OwnedKey key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  requireOpenSsl(key != nullptr);

  std::string names = "DNS:localhost";
  for (const auto& address : addresses) names += ",IP:" + address;
  constexpr long kDay = 86400;
  const OwnedCertificate owned(X509_new(), X509_free);
  X509* certificate = owned.get();
  requireOpenSsl(certificate != nullptr);
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), seeded(names) >> 1U);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3650 * kDay);
  X509_NAME* subject = X509_get_subject_name(certificate);
  constexpr unsigned char kCommonName[] = "rackform simulator";  // NOLINT(*-c-arrays)
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, kCommonName, -1, -1, 0);
  X509_set_issuer_name(certificate, subject);
  X509_set_pubkey(certificate, key.get());
  addExtension(certificate, NID_basic_constraints, "critical,CA:FALSE");
  addExtension(certificate, NID_subject_alt_name, names);
  requireOpenSsl(X509_sign(certificate, key.get(), EVP_sha256()) > 0);
  writePem(files.key, 0600, [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  writePem(files.certificate, 0666, [&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

}  // namespace rackform::sim

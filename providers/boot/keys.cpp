#include "providers/boot/keys.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <array>
#include <map>
#include <memory>

#include "engine/base/base64.hpp"
#include "engine/base/text.hpp"
#include "providers/clients/ssh_trust.hpp"

namespace rackform::boot {
namespace {

constexpr std::string_view kEd25519 = "ssh-ed25519";
constexpr std::size_t kEd25519Bytes = 32;

/// SSH's wire format puts four bytes of length before a string.
std::string wireString(std::string_view bytes) {
  std::string field;
  for (const unsigned shift : {24U, 16U, 8U, 0U})
    field += static_cast<char>((bytes.size() >> shift) & 0xffU);
  return field.append(bytes);
}

std::string_view takeWireString(std::string_view& rest) {
  std::size_t size = 0;
  for (const unsigned char byte : rest.substr(0, 4)) size = size << 8U | byte;
  if (rest.size() < 4 || rest.size() - 4 < size) return rest = {};
  const auto field = rest.substr(4, size);
  rest.remove_prefix(4 + size);
  return field;
}

/// The public key lies before the part that a passphrase protects.
std::string blobOfOpenSshKey(std::string_view armoured) {
  constexpr std::string_view kMagic("openssh-key-v1\0", 15);
  const std::string bytes = bytesOfBase64(armoured.substr(0, armoured.find('-')));
  if (!bytes.starts_with(kMagic)) return {};
  std::string_view rest = std::string_view(bytes).substr(kMagic.size());
  for (int field = 0; field < 3; ++field) takeWireString(rest);  // The cipher, KDF and its options.
  rest.remove_prefix(std::min<std::size_t>(4, rest.size()));     // The number of keys.
  return std::string(takeWireString(rest));
}

std::string rsaNumber(const EVP_PKEY* key, const char* name) {
  BIGNUM* number = nullptr;
  if (EVP_PKEY_get_bn_param(key, name, &number) != 1) return {};
  std::string bytes(BN_bn2mpi(number, nullptr), '\0');  // This is SSH's mpint too.
  BN_bn2mpi(number, reinterpret_cast<unsigned char*>(bytes.data()));
  BN_free(number);
  return bytes;
}

std::string blobOfPemKey(std::string_view text, std::string passphrase) {
  const std::unique_ptr<BIO, int (*)(BIO*)> source(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr, passphrase.data()), EVP_PKEY_free);
  ERR_clear_error();
  if (!key) return {};
  if (EVP_PKEY_is_a(key.get(), "RSA") == 1) {
    return wireString("ssh-rsa") + rsaNumber(key.get(), OSSL_PKEY_PARAM_RSA_E) +
           rsaNumber(key.get(), OSSL_PKEY_PARAM_RSA_N);
  }
  std::array<unsigned char, 256> buffer{};
  std::size_t size = 0;
  if (EVP_PKEY_get_octet_string_param(key.get(), OSSL_PKEY_PARAM_PUB_KEY, buffer.data(),
                                      buffer.size(), &size) != 1) {
    return {};
  }
  const std::string point = wireString({reinterpret_cast<const char*>(buffer.data()), size});
  if (EVP_PKEY_is_a(key.get(), "ED25519") == 1) return wireString(kEd25519) + point;
  static const std::map<std::string, std::string> curves{
      {"prime256v1", "nistp256"}, {"secp384r1", "nistp384"}, {"secp521r1", "nistp521"}};
  std::array<char, 64> group{};
  EVP_PKEY_get_group_name(key.get(), group.data(), group.size(), nullptr);
  const auto curve = curves.find(group.data());
  if (curve == curves.end()) return {};
  return wireString("ecdsa-sha2-" + curve->second) + wireString(curve->second) + point;
}

}  // namespace

std::optional<std::string> publicHalfOf(std::string_view privateKey,
                                        const std::string& passphrase) {
  constexpr std::string_view kBegin = "-----BEGIN OPENSSH PRIVATE KEY-----";
  const auto begin = privateKey.find(kBegin);
  const std::string blob = begin == std::string_view::npos
                               ? blobOfPemKey(privateKey, passphrase)
                               : blobOfOpenSshKey(privateKey.substr(begin + kBegin.size()));
  const std::string type = ssh::HostKey::fromBlob(blob).type;
  if (type.empty()) return std::nullopt;
  return type + " " + base64Of(blob) + " rackform";
}

std::optional<std::string> pinOf(std::string_view line) {
  const auto words = split(trimmed(line), ' ');
  if (words.size() < 2 || words[0] != kEd25519) return std::nullopt;
  const std::string blob = bytesOfBase64(words[1]);
  std::string_view rest = blob;
  if (takeWireString(rest) != kEd25519 || takeWireString(rest).size() != kEd25519Bytes ||
      !rest.empty()) {
    return std::nullopt;
  }
  return ssh::HostKey::fromBlob(blob).text();
}

}  // namespace rackform::boot

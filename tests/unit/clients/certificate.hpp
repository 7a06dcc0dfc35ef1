#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace rackform::testing {

/// A new self-signed certificate, which is thus its own CA.
struct Certificate {
  explicit Certificate(const std::string& alternativeName = "IP:127.0.0.1");

  std::string pem() const;
  std::string fingerprint() const;

  std::shared_ptr<EVP_PKEY> key;
  std::shared_ptr<X509> x509;
};

}  // namespace rackform::testing

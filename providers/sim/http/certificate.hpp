#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace rackform::sim {

struct CertificateFiles {
  std::filesystem::path certificate;
  std::filesystem::path key;
};

/// Makes a self-signed P-256 certificate that names these IP addresses. One that exists is kept
/// whatever it names, so that a client's pin outlives a change to the site.
void ensureCertificate(const CertificateFiles& files, const std::set<std::string>& addresses);

}  // namespace rackform::sim

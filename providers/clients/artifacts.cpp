#include "providers/clients/artifacts.hpp"

#include "engine/base/digest.hpp"

namespace rackform {

std::filesystem::path obtain(const Artifact& artifact) {
  if (sha256OfFile(artifact.file) != artifact.sha256)
    throw InvalidInput({{artifact.origin, "it does not have the declared SHA-256"}});
  return artifact.file;
}

}  // namespace rackform

#include "engine/config/secret_ref.hpp"

namespace rackform {

std::string SecretRef::describe() const {
  switch (source) {
    case Source::Env:
      return "{env: " + name + "}";
    case Source::File:
      return "{file: " + name + (key.empty() ? "" : ", key: " + key) + "}";
    case Source::Sops:
      return "{sops: " + name + ", key: " + key + "}";
    case Source::Exec:
      break;
  }
  // A whole command line typed as one word holds arguments too.
  const std::string first = command.empty() ? "" : command.front();
  const std::string program = first.substr(0, first.find_first_of(" \t\n"));
  const bool more = command.size() > 1 || program != first;
  return "{exec: [" + program + (more ? ", ...]}" : "]}");
}

}  // namespace rackform

#include <fmt/format.h>

#include "cli/stand_ins.hpp"
#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "engine/contract/node_image.hpp"
#include "providers/boot/shelf.hpp"

namespace rackform::cli {
namespace {

void substituteArtifact(Artifact& artifact, const std::filesystem::path& directory) {
  // It is left to be refused as in a real run, which its stand-in would not be.
  if (!boot::damageOf(artifact).empty()) return;
  const std::string content = "A stand-in for the artifact " + artifact.sha256 + "\n";
  artifact.sha256 = sha256(content);
  artifact.url.clear();
  artifact.file = directory / (artifact.sha256 + ".bin");
  // Another command may be serving it.
  if (!std::filesystem::exists(artifact.file)) replaceFile(artifact.file, content);
}

/// Rehearsals of different sites can run side by side.
BootServer loopbackServerFor(const std::filesystem::path& directory) {
  constexpr int kPort = 28880;
  const std::string digest = sha256(std::filesystem::weakly_canonical(directory).string());
  const auto byte = [&](std::size_t at) {
    return std::stoi(digest.substr(2 * at, 2), nullptr, 16);
  };
  return {fmt::format("127.{}.{}.{}", 128 + byte(0) % 127, byte(1), 1 + byte(2) % 254), kPort};
}

}  // namespace

void substituteImages(Site& site, const std::filesystem::path& directory) {
  if (site.images.empty()) return;
  std::filesystem::create_directories(directory);
  if (site.network.bootServer) site.network.bootServer = loopbackServerFor(directory);
  for (auto& [name, declared] : site.images) {
    NodeImage image = *declared;
    for (Artifact* artifact : {&image.ipxe, &image.kernel, &image.initrd}) {
      substituteArtifact(*artifact, directory);
    }
    if (image.root) substituteArtifact(*image.root, directory);
    image.tftpPort = 0;
    declared = std::make_shared<const NodeImage>(std::move(image));
  }
  for (auto& [name, machine] : site.machines) {
    if (machine.image) machine.image = site.images.at(machine.image->name);
  }
}

}  // namespace rackform::cli

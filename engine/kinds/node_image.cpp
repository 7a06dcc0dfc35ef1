#include "engine/contract/node_image.hpp"

#include <algorithm>
#include <cctype>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/lowering.hpp"
#include "engine/kinds/values.hpp"

namespace rackform::kinds {
namespace {

Artifact imageArtifactOf(const Node& spec) {
  return {.file = spec["file"].isScalar() ? spec["file"].path() : "",
          .url = textOf(spec["url"]),
          .sha256 = lowercase(textOf(spec["sha256"])),
          .origin = spec.place.position()};
}

/// Released: another digest for the same image would ask to reinstall every node that runs it.
std::string digestOfImageParts(const std::vector<std::vector<std::string>>& parts) {
  Sha256 digest;
  digest.add("NodeImage 1\n");
  for (const auto& part : parts) {
    for (const auto& text : part) digest.add(std::to_string(text.size()) + ":" + text);
    digest.add("\n");
  }
  return digest.finish();
}

void setImageDigests(NodeImage& image) {
  const std::string architecture =
      image.architecture == NodeImage::Architecture::Arm64 ? "arm64" : "x86-64";
  const std::string root = image.root ? image.root->sha256 : "";
  auto keys = image.authorizedKeys;
  std::ranges::sort(keys);
  image.detailsDigest = digestOfImageParts({image.kernelArguments, keys});
  image.digest = image.stateless
                     ? digestOfImageParts({{"stateless", architecture, root, image.kernel.sha256,
                                            image.initrd.sha256, image.detailsDigest}})
                     : digestOfImageParts({{"install", architecture, root, image.kernelPackage}});
}

void checkImageMode(const Node& spec, config::Diagnostics& errors) {
  if (!spec.isMap() || spec["stateless"].isInvalid()) return;
  const bool stateless = isTrue(spec["stateless"]);
  if (stateless && !spec["install"].isAbsent()) {
    errors.add(spec["stateless"], "a stateless image touches no disk, so it has no 'install'");
  } else if (!stateless && spec["install"].isAbsent()) {
    errors.add(spec, "an image needs either 'install' or 'stateless: true'");
  } else if (!stateless && !spec["rootfs"].isAbsent()) {
    errors.add(*spec.find("rootfs")->key,
               "'rootfs' is for a stateless image; an install has 'iso'");
  }
}

void checkImageArguments(const Node& spec, const NodeImage& image, config::Diagnostics& errors) {
  std::vector<std::string> reserved{"ds", "initrd", "BOOTIF", "autoinstall", "cloud-config-url"};
  if (!image.stateless) reserved.insert(reserved.end(), {"url", "iso-url", "ip"});
  const bool hasRoot = image.stateless && !spec["rootfs"].isAbsent();
  bool namesRoot = spec["kernelArguments"].isInvalid();
  for (const auto& item : spec["kernelArguments"].items) {
    namesRoot |= item->isInvalid();
    if (!item->isScalar()) continue;
    const std::string key = item->text.substr(0, item->text.find('='));
    if (std::ranges::count(reserved, key) != 0) {
      errors.add(*item, "rackform sets the kernel argument " + config::inQuotes(key) + " itself");
    }
    if (item->text.find(NodeImage::kRootUrl) == std::string::npos) {
      // The installer copies them into grub.cfg with no quotes.
      if (!image.stateless && item->text.find_first_of(";{}<>") != std::string::npos) {
        errors.add(*item, "the installed system's GRUB would take ; { } < or > for its own syntax");
      }
      continue;
    }
    namesRoot = true;
    if (!hasRoot) errors.add(*item, "{rootfs} needs a stateless image with a 'rootfs'");
  }
  if (hasRoot && !namesRoot) {
    errors.add(*spec.find("rootfs")->key,
               "no kernel argument tells the initrd where 'rootfs' is; add one with {rootfs} in "
               "it, such as \"root=live:{rootfs}\"");
  }
}

/// It quotes nothing: what is wrong here may be a private key.
void checkAuthorizedKey(const Node& key, config::Diagnostics& errors) {
  if (!key.isScalar()) return;
  const auto words = split(key.text, ' ');
  const auto isBase64 = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '/' || c == '=';
  };
  if (words.size() >= 2 && printable(key.text, key.text.size()) == key.text &&
      (words[0].starts_with("ssh-") || words[0].starts_with("ecdsa-") ||
       words[0].starts_with("sk-")) &&
      words[1].starts_with("AAAA") && words[1].size() % 4 == 0 &&
      std::ranges::all_of(words[1], isBase64)) {
    return;
  }
  errors.add(key, "this must be a public key on one line, such as 'ssh-ed25519 AAAA... alice'");
}

/// DHCP names iPXE by architecture alone.
void checkSharedIpxe(const Node& ipxe, const NodeImage& image, Lowering& lowering) {
  for (const auto& [name, other] : lowering.site.images) {
    if (other->architecture != image.architecture || other->ipxe.sha256 == image.ipxe.sha256 ||
        other->ipxe.sha256.empty() || image.ipxe.sha256.empty()) {
      continue;
    }
    lowering.errors.add(ipxe, "images of one architecture share one 'ipxe', and " +
                                  config::inQuotes(name) + " has another at " +
                                  other->ipxe.origin.text());
    return;
  }
}

}  // namespace

void lowerNodeImage(const Document& document, Lowering& lowering) {
  const Node& spec = document.spec();
  const Node& install = spec["install"];
  const Node& disk = install["disk"];
  NodeImage image{.name = textOf(document.name()),
                  .stateless = isTrue(spec["stateless"]),
                  .boot = textOf(spec["boot"]) == "pxe" ? NetworkBoot::Pxe : NetworkBoot::Http,
                  .origin = document.name().place.position(),
                  .architecture = textOf(spec["architecture"]) == "x86-64"
                                      ? NodeImage::Architecture::X86
                                      : NodeImage::Architecture::Arm64,
                  .ipxe = imageArtifactOf(spec["ipxe"]),
                  .kernel = imageArtifactOf(spec["kernel"]),
                  .initrd = imageArtifactOf(spec["initrd"]),
                  .disk = {textOf(disk["model"]), textOf(disk["serial"]), textOf(disk["busPath"]),
                           disk["size"].isScalar()},
                  .kernelPackage = textOf(install["kernelPackage"]),
                  .kernelArguments = textsOf(spec["kernelArguments"]),
                  .authorizedKeys = textsOf(spec["authorizedKeys"])};
  if (const Node& root = image.stateless ? spec["rootfs"] : install["iso"]; root.isMap()) {
    image.root = imageArtifactOf(root);
  }
  image.timeout = positiveDuration(spec, "timeout", lowering.errors)
                      .value_or(std::chrono::minutes(image.stateless ? 20 : 45));
  setImageDigests(image);

  checkImageMode(spec, lowering.errors);
  checkImageArguments(spec, image, lowering.errors);
  for (const auto& key : spec["authorizedKeys"].items) checkAuthorizedKey(*key, lowering.errors);
  if (spec["architecture"].isScalar()) checkSharedIpxe(spec["ipxe"], image, lowering);
  if (image.name.empty()) return;
  lowering.site.images[image.name] = std::make_shared<const NodeImage>(image);
}

}  // namespace rackform::kinds
